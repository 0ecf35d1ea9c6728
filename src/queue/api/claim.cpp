// The entry points of claim.sql.
#include "pg/call/call.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/value/json.hpp"
#include "queue/claim/explain.hpp"
#include "queue/claim/wait.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

size_t read_max_jobs(pg::Call& call, int32_t fallback) {
  return std::max(optional(call, "max_jobs", check_batch_size).value_or(fallback), 0);
}

// A row of capstan.claimed_job. For a job that is only looked at, it is what a claim would give, less the lease.
void add_job(pg::Call& call, const Entry& row, bool is_held) {
  using namespace entry;  // NOLINT(google-build-using-namespace)
  call.add_row(row.value(kId), is_held ? std::optional(lease_of(row)) : std::nullopt, pg::detached(row.get(kPayload)),
               row.get(kQueue), row.get(kName), pg::detached(row.get(kMetadata)),
               row.get(kAttempts) + (is_held ? 0 : 1), max_attempts_of(row), row.value(kPriority),
               row.get(kPartitionKey), row.value(kEnqueuedAt), is_held ? row.get(kLeaseExpiresAt) : std::nullopt,
               is_held && row.has(kTimeout) ? std::optional(timeout_of(row)) : std::nullopt, row.get(kBatch));
}

void read_app(pg::Call& call, Claimant& claimant, bool wants_jobs, bool wants_workflows) {
  claimant.app = optional(call, "app", check_name);
  claimant.app_version = optional(call, "app_version", check_name);
  if (!wants_workflows && (claimant.app || claimant.app_version)) {
    throw Error(sqlstate::kInvalidValue,
                concat(claimant.app ? "app" : "app_version", " does not apply to kind \"job\""));
  }
  if (!wants_jobs && claimant.group)
    throw Error(sqlstate::kInvalidValue, "consumer_group does not apply to kind \"workflow\"");
}

}  // namespace

CAPSTAN_ACTIVATING_FUNCTION(queue_claim) {
  Claimant claimant{.queue = required(call, "queue", check_queue), .worker = required(call, "worker", check_name)};
  claimant.max_entries = read_max_jobs(call, 1);
  const Duration wait = shmem::checked_wait(call.optional<Duration>("wait"));
  claimant.lease_duration = optional(call, "lease_duration", check_positive);
  claimant.group = optional(call, "consumer_group", check_name);
  claim(claimant, wait, [&](Entries& /*entries*/, Entry& row, Instant /*now*/) { add_job(call, row, true); });
}

CAPSTAN_ACTIVATING_FUNCTION(queue_reclaim) {
  Claimant claimant{.queue = required(call, "queue", check_queue), .worker = required(call, "worker", check_name)};
  const Duration min_idle = optional(call, "min_idle", check_not_negative).value_or(Duration{});
  claimant.max_entries = read_max_jobs(call, 100);
  claimant.group = optional(call, "consumer_group", check_name);
  reclaim(claimant, min_idle, [&](Entries& /*entries*/, Entry& row, Instant /*now*/) { add_job(call, row, true); });
}

CAPSTAN_FUNCTION(queue_peek) {
  Claimant claimant{.queue = required(call, "queue", check_queue)};
  claimant.max_entries = read_max_jobs(call, 1);
  claimant.group = optional(call, "consumer_group", check_name);
  peek(claimant, [&](const Entry& row) { add_job(call, row, false); });
}

CAPSTAN_FUNCTION(queue_read) {
  const auto lease = call.required<Lease>("lease");
  Entries entries(pg::Access::read);
  const std::optional<Entry> row = entries.find(lease);
  if (row && kind_of(*row) == Kind::job && is_valid(lease, *row, pg::now())) add_job(call, *row, true);
}

CAPSTAN_FUNCTION(queue_explain) {
  Claimant claimant{.queue = required(call, "queue", check_queue),
                    .kind = mode<Kind>(call, "kind", {"job", "workflow"})};
  claimant.worker = optional(call, "worker", check_name);
  claimant.group = optional(call, "consumer_group", check_name);
  const std::optional<Text> partition_key = optional(call, "partition_key", check_key);
  read_app(call, claimant, claimant.kind == Kind::job, claimant.kind == Kind::workflow);
  const Explanation answer = explain(claimant, partition_key);
  call.returns_row(answer.reason, answer.detail,
                   answer.next_change.finite() ? std::optional(answer.next_change) : std::nullopt);
}

CAPSTAN_ACTIVATING_FUNCTION(queue_wait) {
  enum class Wanted { job, workflow, any };
  const auto queues = call.required<pg::Vector<Text>>("queues");
  if (queues.empty()) throw Error(sqlstate::kInvalidValue, "queues must not be empty");
  check_items("queues", queues, check_queue);
  const Duration timeout = required(call, "timeout", check_not_negative);
  const auto wanted = mode<Wanted>(call, "kind", {"job", "workflow", "any"});
  Claimant asking{.queue = {},
                  .worker = optional(call, "worker", check_name),
                  .group = optional(call, "consumer_group", check_name)};
  read_app(call, asking, wanted != Wanted::workflow, wanted != Wanted::job);

  pg::Vector<Claimant> claims;
  for (const Text queue : queues) {
    if (wanted != Wanted::workflow) claims.push_back({queue, Kind::job, asking.worker, asking.group});
    if (wanted != Wanted::job)
      claims.push_back({queue, Kind::workflow, asking.worker, std::nullopt, asking.app, asking.app_version});
  }
  call.returns_row(wait_for_work({claims.data(), claims.size()}, timeout, call.may_commit()));
}

}  // namespace capstan::queue
