// The entry points of listing.sql.
#include "pg/value/json.hpp"
#include "queue/listing/failures.hpp"
#include "queue/listing/page.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/dependencies.hpp"

namespace capstan::queue {
namespace {

constexpr int32_t kDefaultJobsToSum = 100000;

std::optional<Text> unless_empty(Text text) { return text.empty() ? std::nullopt : std::optional(text); }

pg::Value awaited_by(const Entry& row) {
  return is_waiting(row) ? pg::to_value(parents_of(row.get(entry::kId))) : pg::Value{};
}

// The columns of the view jobs.
void add_job(Page& page, const Entry& row) {
  using namespace entry;  // NOLINT(google-build-using-namespace)
  using pg::to_value;
  page.add_row(row.get(kPayload), {row.value(kId),
                                   row.value(kQueue),
                                   to_value(unless_empty(row.get(kConsumerGroup))),
                                   to_value(name_of(state_of(row))),
                                   row.value(kName),
                                   page.excerpt(row.get(kPayload)),
                                   to_value(pg::detached(row.get(kMetadata))),
                                   row.value(kPriority),
                                   to_value(row.get(kPartitionKey)),
                                   to_value(row.get(kDedupKey)),
                                   row.value(kAttempts),
                                   to_value(max_attempts_of(row)),
                                   to_value(row.get(kWorker)),
                                   row.value(kEnqueuedAt),
                                   row.value(kRunAt),
                                   row.value(kClaimedAt),
                                   row.value(kLeaseExpiresAt),
                                   row.value(kExpiresAt),
                                   row.value(kFinishedAt),
                                   to_value(row.get(kLastError)),
                                   page.excerpt(row.get(kResult)),
                                   to_value(lease_duration_of(row)),
                                   to_value(row.get(kBackoffBase).value_or(kDefaultBackoffBase)),
                                   to_value(row.get(kBackoffMax).value_or(kDefaultBackoffMax)),
                                   row.value(kDeadRetention),
                                   to_value(row.get(kDoneRetention).value_or(Duration{})),
                                   to_value(row.has(kHoldsLine)),
                                   row.value(kTimeout),
                                   to_value(order_key_in(row, kOrderKey, kPartitionKey)),
                                   to_value(row.get(kBatch)),
                                   to_value(pg::detached(row.get(kProgress))),
                                   awaited_by(row),
                                   to_value(state_of(row) == State::dead && was_cancelled(row))});
}

// The caller's filter, narrowed to the failure.
Json filter_for(const Failure& failure, std::optional<Json> given) {
  pg::JsonBuilder filter;
  filter.open_object();
  if (given) filter.add_members_of(*given);
  return filter.key("name").add(failure.name).key("cause").add(failure.cause).close().finish();
}

}  // namespace

CAPSTAN_FUNCTION(queue_jobs) {
  JobSearch search{required(call, "queue", check_queue), {kAllStates.begin(), kAllStates.end()}};
  if (const std::optional<Text> state = call.optional<Text>("state"))
    search.states = {kAllStates.at(choose_among("state", *state, kStateNames))};
  search.filter = parse_filter(call.optional<Json>("filter"), Kind::job);
  Page page(call, search.identity(), "max_jobs");
  walk_jobs(search, page.walk(), [&](const Entry& row) {
    add_job(page, row);
    return true;
  });
  page.finish();
}

CAPSTAN_FUNCTION(queue_failures) {
  JobSearch search{required(call, "queue", check_queue), {State::dead}};
  const std::optional<Json> filter = call.optional<Json>("filter");
  search.filter = parse_filter(filter, Kind::job);
  search.filter.cancelled = search.filter.cancelled.value_or(false);
  const std::optional<Text> after = call.optional<Text>("after");
  const int32_t max_jobs = optional(call, "max_jobs", check_at_least_one).value_or(kDefaultJobsToSum);
  check_batch_size("max_jobs", max_jobs);

  Walk walk(search.identity(), after, max_jobs, max_jobs);
  const std::vector<Failure> failures = sum_up_failures(search, walk);
  const std::optional<Text> cursor = walk.rest();
  Entries entries(pg::Access::read);
  for (const Failure& failure : failures) {
    const pg::Scratch scratch;
    const std::optional<Entry> latest = entries.find(failure.last.id, failure.last_group);
    call.add_row(unless_empty(failure.name), failure.cause,
                 (latest ? latest->get(entry::kLastError) : std::nullopt).value_or(failure.cause), failure.jobs,
                 failure.first_at, failure.last.at, failure.last.id, filter_for(failure, filter), cursor);
  }
  if (failures.empty() && cursor) {
    const pg::Value null;
    call.add_row(null, null, null, int64_t{0}, null, null, null, null, cursor);
  }
}

}  // namespace capstan::queue
