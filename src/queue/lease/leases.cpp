#include "queue/lease/leases.hpp"

#include "access/reach.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/kind.hpp"
#include "queue/store/settings.hpp"
#include "shmem/hints/cursor.hpp"

namespace capstan::queue {
namespace {

constexpr size_t kLeasesPerScratch = 128;

// Visits each lease once, with the entry that has it, in lock order.
void each_lease(Entries& entries, std::span<Lease> leases, FunctionRef<void(Lease, Entry&)> visit) {
  std::ranges::sort(leases);
  const auto visit_first_id = [&] {
    const JobId id = leases.front().id;
    const std::span<Lease> of_id(leases.begin(),
                                 std::ranges::find_if(leases, [&](Lease lease) { return lease.id != id; }));
    leases = leases.subspan(of_id.size());
    if (of_id.size() == 1) {
      if (std::optional<Entry> row = entries.find(of_id.front())) visit(of_id.front(), *row);
      return;
    }
    entries.each_copy(id, [&](Entry& row) {
      if (!access::reaches(row.get(entry::kQueue))) return;
      if (row.has(entry::kLeaseSecret) && std::ranges::binary_search(of_id, lease_of(row))) visit(lease_of(row), row);
    });
  };
  if (leases.size() == 1) return visit_first_id();
  while (!leases.empty()) {
    const pg::Scratch scratch;
    for (size_t i = 0; i < kLeasesPerScratch && !leases.empty(); ++i) visit_first_id();
  }
}

// Locks the entry, and says whether the lease is still valid. After a wait, the clock is read again.
bool lock_if_valid(Entries& entries, Lease lease, Entry& row, pg::RowLock mode, Instant& now) {
  pg::Locked locked = entries.table().lock(row, mode, pg::Wait::skip);
  if (locked == pg::Locked::busy) {
    locked = entries.table().lock(row, mode, pg::Wait::block);
    now = pg::now();
  }
  return locked == pg::Locked::yes && is_valid(lease, row, now);
}

}  // namespace

size_t finish_leases(std::span<Lease> leases, bool jobs_only, Transition transition) {
  Entries entries(pg::Access::write);
  Instant now = pg::now();
  size_t finished = 0;
  const auto finish = [&](Lease lease, Entry& row) {
    if (!is_valid(lease, row, now)) return;
    if (jobs_only && kind_of(row) != Kind::job) {
      const KindPolicy& policy = policy_of(row);
      throw Error(sqlstate::kInvalidValue, concat("lease belongs to a ", policy.name, ", not a job"), {},
                  std::string(policy.how_to_finish));
    }
    // Usually nobody else wants the row, and locking it first would cost a WAL record.
    Entry attempt = row;
    if (!transition(entries, attempt, now)) {
      if (!lock_if_valid(entries, lease, row, pg::RowLock::exclusive, now)) return;
      expect_locked(transition(entries, row, now));
    }
    ++finished;
  };
  with_aftermath(entries, [&] { each_lease(entries, leases, finish); });
  return finished;
}

void renew_leases(std::span<Lease> leases, std::optional<Duration> duration, FunctionRef<void(Lease)> visit,
                  std::optional<Json> progress) {
  Entries entries(pg::Access::write);
  Instant now = pg::now();
  each_lease(entries, leases, [&](Lease lease, Entry& row) {
    if (!is_valid(lease, row, now) || !lock_if_valid(entries, lease, row, pg::RowLock::no_key_update, now)) return;
    const Instant old_deadline = deadline_of(row);
    const Duration length = duration.value_or(row.get(entry::kClaimDuration).value_or(lease_duration_of(row)));
    row.set(entry::kLeaseExpiresAt, std::min(now + length, timeout_of(row)));
    if (progress) {
      if (kind_of(row) != Kind::job) {
        throw Error(sqlstate::kInvalidValue, "progress is for jobs, and this lease is a workflow's", {},
                    "Use capstan.workflow_set_event.");
      }
      row.set(entry::kProgress, progress);
    }
    entries.save_renewal(row, now);

    // If the old deadline passed before the new one could be seen, a claim may have given the room to another.
    if (settings_of(row.get(entry::kQueue))->is_limited()) {
      entries.table().flush();
      if (pg::now() > old_deadline) {
        row.set(entry::kLeaseExpiresAt, old_deadline);
        return entries.save_renewal(row, now);
      }
    }
    visit(lease);
  });
}

void each_leased(Entries& entries, std::optional<Text> queue, Instant now, FunctionRef<void(const Entry&)> visit) {
  // A lease that is being renewed shows as several versions, and may be committed at none of those that are read.
  pg::Vector<JobId> ids;
  {
    shmem::Cursor cursor(entries.table(), {.uncommitted = true, .expected = 64});
    if (queue) {
      for (const std::string& group : settings_of(*queue)->all_groups())
        cursor.add_track(kByPlace, kLeaseLane, track_of(queue_group_of(*queue, group)));
    } else {
      cursor.add_lane(kByPlace, kLeaseLane);
    }
    while (pg::Sighting* found = cursor.next()) {
      if (is_leased(Entry(found->row), now)) ids.push_back(found->row.get(entry::kId));
      found->row.discard();
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  for (const JobId id : ids) {
    const pg::Scratch scratch;
    entries.each_copy(id, [&](Entry& row) {
      if (is_leased(row, now) && (!queue || row.get(entry::kQueue) == queue)) visit(row);
    });
  }
}

Evicted evict_workers(FunctionRef<bool(Text worker, Text queue)> is_meant, Eviction eviction, pg::Wait wait) {
  const auto is_evicted = [&](const Entry& row, Instant now) {
    return is_leased(row, now) && is_meant(*row.get(entry::kWorker), row.get(entry::kQueue));
  };

  Entries entries(pg::Access::write);
  Evicted evicted;
  each_leased(entries, std::nullopt, pg::now(), [&](const Entry& found) {
    if (!is_evicted(found, pg::now())) return;
    Entry row = found;
    const pg::Locked locked = entries.table().lock(row, pg::RowLock::exclusive, wait);
    const Instant now = pg::now();
    if (locked == pg::Locked::busy) ++evicted.busy;
    if (locked != pg::Locked::yes || !is_evicted(row, now)) return;
    expect_locked(eviction == Eviction::lapse ? try_lapse(entries, row, now)
                                              : try_release(entries, row, std::nullopt, now));
    ++evicted.ended;
  });
  return evicted;
}

}  // namespace capstan::queue
