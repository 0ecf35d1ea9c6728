#include "handler/supervisor.hpp"

#include <set>

#include "handler/slots.hpp"
#include "handler/sql_worker.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/lease/leases.hpp"

namespace capstan::handler {
namespace {

constexpr Duration kWatchInterval = Duration::milliseconds(100);

bool is_half_spent(const queue::Entry& row, Instant now) {
  const Instant half_way = now + Duration{queue::lease_duration_of(row).micros / 2};
  return queue::deadline_of(row) < std::min(half_way, queue::timeout_of(row));
}

void watch(Lease lease) {
  queue::Entries entries(pg::Access::write);
  std::optional<queue::Entry> row = entries.find(lease);
  const Instant now = pg::now();
  if (!row || !queue::is_valid(lease, *row, now)) return slots::interrupt(lease);
  if (is_half_spent(*row, now) &&
      entries.table().lock(*row, pg::RowLock::no_key_update, pg::Wait::skip) == pg::Locked::yes)
    queue::renew_leases({&lease, 1}, std::nullopt, [](Lease /*renewed*/) {});
}

std::set<std::string> living_workers() {
  std::set<std::string> names;
  for (const slots::Slot& slot : slots::of_database(pg::installation().database)) {
    if (slot.pid != 0) names.insert(worker_name(slot.pid));
  }
  return names;
}

// Returns whether it got at all of their leases.
bool evict(const std::set<std::string>& workers, queue::Eviction eviction) {
  const auto is_meant = [&](Text worker, Text /*queue*/) { return workers.contains(std::string(worker)); };
  return workers.empty() || queue::evict_workers(is_meant, eviction, pg::Wait::skip).busy == 0;
}

bool evict_dead_workers() {
  std::set<std::string> holders;
  {
    queue::Entries entries(pg::Access::read);
    queue::each_leased(entries, std::nullopt, pg::now(), [&](const queue::Entry& row) {
      const Text worker = row.get(queue::entry::kWorker).value_or("");
      if (worker.starts_with(kWorkerPrefix)) holders.emplace(worker);
    });
  }
  for (const std::string& name : living_workers()) holders.erase(name);
  return evict(holders, queue::Eviction::lapse);
}

}  // namespace

Instant Supervisor::run() {
  bool is_needed_soon = false;
  for (const slots::Slot& slot : slots::of_database(pg::installation().database)) {
    if (slot.lease) watch(*slot.lease);
    is_needed_soon = is_needed_soon || slot.state != slots::State::idle;
  }
  if (const uint64_t failures = slots::failures(); failures != failures_seen_) {
    if (all_sources().empty() || evict_dead_workers()) {
      failures_seen_ = failures;
    } else {
      is_needed_soon = true;
    }
  }
  return is_needed_soon ? pg::real_now() + kWatchInterval : Instant::infinity();
}

void release_running_jobs() { evict(living_workers(), queue::Eviction::release); }

}  // namespace capstan::handler
