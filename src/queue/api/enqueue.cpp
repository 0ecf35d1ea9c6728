// The entry points of enqueue.sql.
#include "pg/call/call.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/enqueue/dedup.hpp"
#include "queue/enqueue/enqueue_batch.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/dependencies.hpp"
#include "queue/store/schedule_runs.hpp"
#include "queue/store/validation.hpp"
#include "queue/topic/topics.hpp"

namespace capstan::queue {
namespace {

using Keys = pg::Vector<std::optional<Text>>;

void read_schedule(pg::Call& call, Options& options) {
  options.priority = call.defaulted<int32_t>("priority", 0);
  options.delay = optional(call, "delay", check_not_negative);
  options.run_at = call.optional<Instant>("run_at");
}

void read_description(pg::Call& call, Options& options) {
  refuse_sql_queue(options.queue);
  options.expires_in = call.optional<Duration>("expires_in");
  options.max_attempts = optional(call, "max_attempts", check_at_least_one);
  options.name = optional(call, "name", check_name);
  options.metadata = optional(call, "metadata", check_metadata);
}

void read_conflict_rules(pg::Call& call, Options& options, Text key_argument, bool has_key) {
  options.on_conflict = mode<OnConflict>(call, "on_conflict", {"error", "keep", "replace"});
  options.dedup_for = optional(call, "dedup_for", check_not_negative);
  if (options.dedup_for && !has_key) throw Error(sqlstate::kInvalidValue, concat("dedup_for needs ", key_argument));
}

void read_overrides(pg::Call& call, Options& options) {
  options.lease_duration = optional(call, "lease_duration", check_positive);
  options.backoff_base = optional(call, "backoff_base", check_not_negative);
  options.timeout = optional(call, "timeout", check_positive);
}

bool read_keys(pg::Call& call, Text argument, std::span<Item> items, std::optional<Text> Item::*field) {
  const std::optional<Keys> keys = call.optional<Keys>(argument);
  if (!keys) return false;
  check_same_length(argument, keys->size(), "payloads", items.size());
  check_items(argument, *keys, check_key);
  for (size_t i = 0; i < items.size(); ++i) items[i].*field = (*keys)[i];
  return true;
}

// A job that is replaced in place keeps its id, and with it its batch and dependencies. `parents` backs the options.
void read_relations(pg::Call& call, Options& options, size_t jobs, pg::Vector<JobId>& parents) {
  constexpr size_t kMostDependencies = 1000000;
  options.batch = optional(call, "batch", check_name);
  const auto depends_on = call.defaulted<pg::Vector<JobId>>("depends_on", {});
  if (options.on_conflict == OnConflict::replace && (options.batch || !depends_on.empty())) {
    throw Error(sqlstate::kInvalidValue,
                concat("on_conflict \"replace\" cannot be combined with ", options.batch ? "batch" : "depends_on"));
  }
  if (depends_on.empty()) return;
  if (jobs * depends_on.size() > kMostDependencies) {
    throw Error(sqlstate::kOverLimit,
                concat("depends_on would add ", jobs * depends_on.size(), " dependencies, and the limit is ",
                       kMostDependencies),
                {}, "Let one job depend on the earlier ones, and the later ones on that.");
  }
  parents = unmet_dependencies(depends_on);
  options.depends_on = {parents.data(), parents.size()};
}

Item read_job(pg::Call& call, Options& options, pg::Vector<JobId>& parents) {
  Item item{.payload = required(call, "payload", check_payload)};
  read_schedule(call, options);
  read_description(call, options);
  item.partition_key = optional(call, "partition_key", check_key);
  item.dedup_key = optional(call, "dedup_key", check_key);
  read_conflict_rules(call, options, "dedup_key", item.dedup_key.has_value());
  read_overrides(call, options);
  item.order_key = optional(call, "order_key", check_key);
  read_relations(call, options, 1, parents);
  return item;
}

}  // namespace

CAPSTAN_ACTIVATING_FUNCTION(queue_enqueue) {
  Options options{.queue = required(call, "queue", check_queue)};
  pg::Vector<JobId> parents;
  const Item item = read_job(call, options, parents);
  call.returns(enqueue(options, item));
}

CAPSTAN_ACTIVATING_FUNCTION(queue_enqueue_batch) {
  Options options{.queue = required(call, "queue", check_queue)};
  const auto payloads = call.required<pg::Vector<Json>>("payloads");
  check_items("payloads", payloads, check_payload);
  pg::Vector<Item> batch;
  batch.reserve(payloads.size());
  for (const Json payload : payloads) batch.push_back({.payload = payload});
  const std::span<Item> items(batch.data(), batch.size());
  read_schedule(call, options);
  read_description(call, options);
  read_keys(call, "partition_keys", items, &Item::partition_key);
  read_conflict_rules(call, options, "dedup_keys", read_keys(call, "dedup_keys", items, &Item::dedup_key));
  read_overrides(call, options);
  read_keys(call, "order_keys", items, &Item::order_key);
  pg::Vector<JobId> parents;
  read_relations(call, options, items.size(), parents);
  enqueue_batch(options, items);
  for (const Item& item : items) call.add_row(item.id);
}

CAPSTAN_ACTIVATING_FUNCTION(queue_debounce) {
  Options options{.queue = required(call, "queue", check_queue)};
  Item item{.dedup_key = required(call, "dedup_key", check_key)};
  item.payload = required(call, "payload", check_payload);
  const Duration period = required(call, "period", check_positive);
  const std::optional<Duration> max_wait = optional(call, "max_wait", check_positive);
  options.priority = call.defaulted<int32_t>("priority", 0);
  read_description(call, options);
  item.partition_key = optional(call, "partition_key", check_key);
  read_overrides(call, options);
  item.order_key = optional(call, "order_key", check_key);

  Entries entries(pg::Access::write);
  const Admission admission = Producer(entries, options).debounce(item, period, max_wait);
  if (admission.outcome == Admission::Outcome::held) throw_keys_held(options.queue, {&*item.dedup_key, 1}, 1);
  call.returns(admission.id);
}

CAPSTAN_ACTIVATING_FUNCTION(topic_publish) {
  const Text topic = required(call, "topic", check_topic);
  Options options{};
  pg::Vector<JobId> parents;
  const Item item = read_job(call, options, parents);
  const pg::Vector<Text> queues = queues_bound_to(topic);
  publish(topic, {queues.data(), queues.size()}, options, item, [&](Text queue, JobId id) { call.add_row(queue, id); });
}

CAPSTAN_FUNCTION(queue_find) {
  const Text queue = required(call, "queue", check_queue);
  const Text dedup_key = required(call, "dedup_key", check_key);
  Entries entries(pg::Access::read);
  call.returns(read_key(entries, key_lane(queue, Kind::job, dedup_key), pg::now()).holder);
}

}  // namespace capstan::queue
