#include "queue/listing/filter.hpp"

#include <string>

#include "core/cause.hpp"
#include "pg/guard.hpp"
#include "pg/value/json.hpp"
#include "pg/value/json_parts.hpp"
#include "pg/value/json_search.hpp"
#include "pg/value/text.hpp"

namespace capstan::queue {
namespace {

using pg::JsonMember;
using pg::JsonType;

constexpr size_t kBytesPerRowOfWork = 4096;

struct After {
  Period& period;
};
struct Before {
  Period& period;
};

template <class Visit>
void each_key(Filter& filter, Kind kind, const Visit& visit) {
  visit("name", filter.name);
  visit("partition_key", filter.partition_key);
  visit("order_key", filter.order_key);
  visit("dedup_key", filter.dedup_key);
  visit("worker", filter.worker);
  visit("error", filter.error);
  visit("payload", filter.payload);
  visit("metadata", filter.metadata);
  if (kind == Kind::job) {
    visit("consumer_group", filter.consumer_group);
    visit("batch", filter.batch);
    visit("cause", filter.cause);
    visit("cancelled", filter.cancelled);
  } else {
    visit("input", filter.payload);
    visit("attributes", filter.attributes);
    visit("queue", filter.queue);
    visit("app", filter.app);
    visit("app_version", filter.app_version);
    visit("schedule", filter.schedule);
    visit("parent_id", filter.parent_id);
  }
  visit("enqueued_after", After{filter.created});
  visit("enqueued_before", Before{filter.created});
  visit("created_after", After{filter.created});
  visit("created_before", Before{filter.created});
  visit("run_after", After{filter.run});
  visit("run_before", Before{filter.run});
  visit("finished_after", After{filter.finished});
  visit("finished_before", Before{filter.finished});
}

void require(bool holds, const JsonMember& member, Text rule, std::string hint = {}) {
  if (holds) return;
  throw Error(sqlstate::kInvalidValue, concat("filter key ", pg::quoted(member.key), " must ", rule), {},
              std::move(hint));
}

Instant instant_of(const JsonMember& member) {
  constexpr Text kRule = "be a time, such as \"2030-01-31T12:00:00Z\"";
  require(member.type == JsonType::string, member, kRule);
  try {
    return pg::parse_instant(member.text);
  } catch (const pg::ServerError& error) {
    require(!error.code().starts_with("22"), member, kRule);
    throw;
  }
}

void read(const JsonMember& member, std::optional<Text>& text) {
  require(member.type == JsonType::string || member.type == JsonType::number, member, "be a string");
  // An empty search box must not select every job that ever failed.
  require(!member.text.empty() || member.key == "name" || member.key == "cause", member, "not be empty");
  text = member.text;
}

void read(const JsonMember& member, std::optional<Json>& json) {
  require(!json, member, "not be given together with \"input\"");
  json = member.value;
}

void read(const JsonMember& member, std::optional<bool>& flag) {
  require(member.type == JsonType::boolean, member, "be true or false");
  flag = member.text == "true";
}

void read(const JsonMember& member, After after) { after.period = after.period.from(instant_of(member)); }

void read(const JsonMember& member, Before before) {
  before.period = before.period.through(instant_of(member) - kMicrosecond);
}

[[noreturn]] void throw_unknown_key(Text key, Kind kind) {
  Filter unused;
  std::string keys;
  each_key(unused, kind, [&](Text known, auto&& /*field*/) { keys += concat(keys.empty() ? "" : ", ", known); });
  throw Error(sqlstate::kInvalidValue,
              concat("unknown filter key ", pg::quoted(pg::clip_text(key, 100)), " for ",
                     kind == Kind::job ? "jobs" : "workflows"),
              {}, concat("Use any of: ", keys, "."));
}

bool has_cause(Text cause, Text error) {
  const Text headline = headline_of(error);
  return headline == cause || pattern_of(headline) == cause;
}

}  // namespace

Filter parse_filter(std::optional<Json> object, Kind kind) {
  Filter filter;
  if (!object) return filter;
  if (!pg::is_json_object(*object)) throw Error(sqlstate::kInvalidValue, "filter must be a JSON object");
  for (const JsonMember& member : pg::members_of(*object)) {
    bool is_known = false;
    each_key(filter, kind, [&](Text key, auto&& field) {
      if (key != member.key) return;
      is_known = true;
      require(member.type != JsonType::null, member, "not be null", "To match any value, leave the key out.");
      read(member, field);
    });
    if (!is_known) throw_unknown_key(member.key, kind);
  }
  return filter;
}

bool is_contained(std::optional<Json> wanted, std::optional<Json> value) {
  return !wanted || (value && pg::json_contains(*value, *wanted));
}

size_t cost_of_containment(std::optional<Json> wanted, std::optional<Json> value) {
  return wanted && value ? pg::expanded_size(*value) / kBytesPerRowOfWork : 0;
}

bool matches(const Filter& filter, const Entry& job) {
  using namespace entry;  // NOLINT(google-build-using-namespace)
  const auto error = [&] { return job.get(kLastError).value_or(""); };
  return is_equal(filter.name, job.get(kName).value_or("")) && is_equal(filter.partition_key, job.get(kPartitionKey)) &&
         is_equal(filter.order_key, order_key_in(job, kOrderKey, kPartitionKey)) &&
         is_equal(filter.batch, job.get(kBatch)) && is_equal(filter.dedup_key, job.get(kDedupKey)) &&
         is_equal(filter.worker, job.get(kWorker)) && is_equal(filter.consumer_group, job.get(kConsumerGroup)) &&
         filter.created.admits(job.get(kEnqueuedAt)) && filter.run.admits(job.get(kRunAt)) &&
         filter.finished.admits(job.get(kFinishedAt)) &&
         (!filter.cancelled || filter.cancelled == (state_of(job) == State::dead && was_cancelled(job))) &&
         (!filter.error || error().find(*filter.error) != Text::npos) &&
         (!filter.cause || has_cause(*filter.cause, error())) && is_contained(filter.metadata, job.get(kMetadata)) &&
         is_contained(filter.payload, job.get(kPayload));
}

}  // namespace capstan::queue
