// The entry points of lease.sql.
#include "pg/call/call.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/admin/configure.hpp"
#include "queue/lease/leases.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

bool finish_job(Lease lease, Transition transition) { return finish_leases({&lease, 1}, true, transition) == 1; }

// The queue's settings come before the entry in the lock order, so this reads the entry without a lock.
void pause_partition_of(Lease lease, std::optional<Duration> delay) {
  if (!delay) throw Error(sqlstate::kInvalidValue, "pause_partition needs delay");
  const std::optional<Entry> row = Entries(pg::Access::read).find(lease);
  const Instant now = pg::now();
  if (!row || !is_valid(lease, *row, now)) return;
  if (!row->has(entry::kPartitionKey))
    throw Error(sqlstate::kInvalidValue, "pause_partition needs a job or workflow that has a partition_key");
  pause(row->get(entry::kQueue), row->get(entry::kPartitionKey), now + *delay);
}

}  // namespace

CAPSTAN_FUNCTION(queue_ack) {
  const auto lease = call.required<Lease>("lease");
  const std::optional<Json> result = optional(call, "result", check_payload);
  const bool raise_if_lost = call.defaulted("raise_if_lost", false);
  const bool acked = finish_job(
      lease, [&](Entries& entries, Entry& row, Instant now) { return try_complete(entries, row, result, now); });
  if (!acked && raise_if_lost) {
    throw Error(sqlstate::kLeaseLost, "lease is no longer valid",
                "It has lapsed, been taken over or been finished, or it never existed.");
  }
  call.returns(acked);
}

CAPSTAN_FUNCTION(queue_ack_batch) {
  auto leases = call.required<pg::Vector<Lease>>("leases");
  call.returns(static_cast<int64_t>(finish_leases(
      {leases.data(), leases.size()}, true,
      [](Entries& entries, Entry& row, Instant now) { return try_complete(entries, row, std::nullopt, now); })));
}

CAPSTAN_FUNCTION(queue_retry) {
  const auto lease = call.required<Lease>("lease");
  const auto error = call.optional<Text>("error");
  const std::optional<Duration> delay = optional(call, "delay", check_not_negative);
  call.returns(finish_job(
      lease, [&](Entries& entries, Entry& row, Instant now) { return try_retry(entries, row, error, delay, now); }));
}

CAPSTAN_FUNCTION(queue_fail) {
  const auto lease = call.required<Lease>("lease");
  const auto error = call.defaulted<Text>("error", "failed");
  call.returns(finish_job(
      lease, [&](Entries& entries, Entry& row, Instant now) { return try_exhaust(entries, row, error, now); }));
}

CAPSTAN_FUNCTION(queue_release) {
  auto lease = call.required<Lease>("lease");
  const std::optional<Duration> delay = optional(call, "delay", check_not_negative);
  if (call.defaulted("pause_partition", false)) pause_partition_of(lease, delay);
  const auto release = [&](Entries& entries, Entry& row, Instant now) { return try_release(entries, row, delay, now); };
  call.returns(finish_leases({&lease, 1}, false, release) == 1);
}

CAPSTAN_FUNCTION(queue_heartbeat) {
  auto lease = call.required<Lease>("lease");
  bool renewed = false;
  const std::optional<Duration> duration = optional(call, "lease_duration", check_positive);
  const std::optional<Json> progress = optional(call, "progress", check_metadata);
  renew_leases(
      {&lease, 1}, duration, [&](Lease /*lease*/) { renewed = true; }, progress);
  call.returns(renewed);
}

CAPSTAN_FUNCTION(queue_heartbeat_batch) {
  auto leases = call.required<pg::Vector<Lease>>("leases");
  renew_leases({leases.data(), leases.size()}, optional(call, "lease_duration", check_positive),
               [&](Lease lease) { call.add_row(lease); });
}

CAPSTAN_FUNCTION(queue_leases) {
  const Text queue = required(call, "queue", check_queue);
  const Text worker = required(call, "worker", check_name);
  Entries entries(pg::Access::read);
  each_leased(entries, queue, pg::now(), [&](const Entry& row) {
    if (row.get(entry::kWorker) != worker) return;
    const std::optional<JobId> id = kind_of(row) == Kind::job ? std::optional(row.get(entry::kId)) : std::nullopt;
    call.add_row(lease_of(row), id, row.get(entry::kWorkflowId));
  });
}

}  // namespace capstan::queue
