#include "queue/admin/manage.hpp"

#include <set>

#include "access/reach.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/admin/configure.hpp"
#include "queue/enqueue/dedup.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/limits/rate_ledger.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/validation.hpp"
#include "queue/topic/topics.hpp"

namespace capstan::queue {
namespace {

bool is_live_job(const Entry& row) { return kind_of(row) == Kind::job && is_live(row); }

}  // namespace

bool is_job_live(JobId id) {
  bool found = false;
  Entries(pg::Access::read).each_copy(id, [&](Entry& row) { found |= is_live_job(row); });
  return found;
}

void collect_jobs(Entries& entries, QueueGroup queue_group, std::span<const State> states, pg::Vector<JobId>& ids) {
  // The lanes are read one after another, so a job that moves meanwhile must still count where it was.
  const pg::Moment start;
  const auto collect = [&](const Lane& lane) {
    const pg::Key range{.at_least = pg::to_value(PlaceKey::before(lane).bytes()),
                        .at_most = pg::to_value(PlaceKey::after(lane).bytes()),
                        .as_of = &start};
    entries.scan(kByPlace.index, range, [&](Entry& row) {
      if (kind_of(row) == Kind::job) ids.push_back(row.get(entry::kId));
      row.discard();
      return true;
    });
  };
  for (const State state : states) {
    switch (state) {
      case State::pending:
        collect(pending_lane(PendingOrder::unkeyed, Kind::job, queue_group));
        collect(pending_lane(PendingOrder::keyed, Kind::job, queue_group));
        break;
      case State::processing:
        collect(section_of(kLeaseLane.zone, queue_group));
        break;
      case State::dead:
        collect(dead_lane(queue_group));
        break;
      case State::done:
        collect(done_lane(queue_group));
        break;
    }
  }
}

void each_locked_copy(Entries& entries, pg::Vector<JobId>& ids, FunctionRef<bool(const Entry&)> wanted,
                      FunctionRef<void(Entry&)> visit) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  const auto lock = [&](Entry& row, pg::Wait wait) { return entries.table().lock(row, pg::RowLock::exclusive, wait); };
  const auto is_wanted = [&](const Entry& row) { return access::reaches(row.get(entry::kQueue)) && wanted(row); };
  const auto visit_copies = [&](JobId id) {
    const pg::Scratch scratch;
    // Whoever held a copy may have added another, so after a wait they are all read again.
    pg::Vector<Entry, 1> locked;
    for (bool waited = true; std::exchange(waited, false);) {
      locked.clear();
      entries.each_copy(id, [&](Entry& row) {
        if (waited || kind_of(row) != Kind::job || !is_wanted(row)) return;
        const pg::Locked outcome = lock(row, pg::Wait::skip);
        if (outcome == pg::Locked::yes && is_wanted(row)) locked.push_back(row);
        if (outcome == pg::Locked::busy) lock(row, pg::Wait::block);
        waited = outcome == pg::Locked::busy;
      });
    }
    for (Entry& row : locked) visit(row);
  };
  with_aftermath(entries, [&] { std::ranges::for_each(ids, visit_copies); });
}

bool is_cancellable(const Entry& row) { return is_live(row) || row.has(entry::kHoldsLine); }

void cancel_locked(Entries& entries, Entry& row, bool keep) {
  const Instant now = pg::now();
  expect_locked(keep ? try_cancel(entries, row, now)
                     : try_settle(entries, row, Outcome::cancelled, Remains::nothing, now));
}

bool cancel(JobId id, bool keep) {
  Entries entries(pg::Access::write);
  pg::Vector<JobId> ids{id};
  bool cancelled = false;
  each_locked_copy(entries, ids, &is_cancellable, [&](Entry& row) {
    cancel_locked(entries, row, keep);
    cancelled = true;
  });
  return cancelled;
}

bool update(JobId id, std::optional<int32_t> priority, std::optional<Instant> run_at,
            std::optional<int32_t> max_attempts) {
  Entries entries(pg::Access::write);
  pg::Vector<JobId> ids{id};
  bool updated = false;
  each_locked_copy(
      entries, ids, [](const Entry& row) { return state_of(row) == State::pending; },
      [&](Entry& row) {
        if (priority) row.set(entry::kPriority, *priority);
        if (run_at) {
          row.set(entry::kRunAt, *run_at);
          check_starts_in_time("run_at", row, pg::now());
        }
        if (max_attempts) row.set(entry::kMaxAttempts, max_attempts);
        entries.save(row, pg::now());
        updated = true;
      });
  return updated;
}

pg::Vector<JobId> find_jobs(const JobSearch& search, const std::optional<pg::Vector<JobId>>& ids, size_t max_jobs) {
  pg::Vector<JobId> found;
  if (!ids) {
    // A job's copies need not stand together.
    const bool has_copies = settings_of(search.queue)->groups.size() > 1;
    std::set<JobId> seen;
    Walk walk(search.identity(), {}, max_jobs, SIZE_MAX);
    walk_jobs(search, walk, [&](const Entry& row) {
      if (has_copies && !seen.insert(row.get(entry::kId)).second) return false;
      found.push_back(row.get(entry::kId));
      return true;
    });
    return found;
  }
  Entries entries(pg::Access::read);
  for (const JobId id : std::set(ids->begin(), ids->end())) {
    const pg::Scratch scratch;
    bool matches = false;
    entries.each_copy(id, [&](Entry& row) { matches |= search.matches(row); });
    if (matches && found.size() < max_jobs) found.push_back(id);
  }
  return found;
}

size_t purge(const JobSearch& search, const std::optional<pg::Vector<JobId>>& ids, size_t max_jobs) {
  Entries entries(pg::Access::write);
  // Otherwise the jobs could move to a group that this has not heard of.
  pg::lock_until_end(membership_lock(search.queue), pg::Sharing::shared);
  pg::Vector<JobId> found = find_jobs(search, ids, max_jobs);
  size_t purged = 0;
  std::optional<JobId> latest;
  const auto is_wanted = [&](const Entry& row) { return search.matches(row); };
  each_locked_copy(entries, found, is_wanted, [&](Entry& row) {
    expect_locked(try_settle(entries, row, Outcome::purged, Remains::nothing, pg::now()));
    if (std::exchange(latest, row.get(entry::kId)) != row.get(entry::kId)) ++purged;
  });
  return purged;
}

size_t drop(Text queue, FunctionRef<void()> check_unused) {
  size_t purged = 0;
  pg::without_holding([&] {
    SettingsChange change(queue);
    pg::lock_until_end(membership_lock(queue), pg::Sharing::exclusive);
    check_unused();
    purged = purge({queue, {kAllStates.begin(), kAllStates.end()}});
    for (const std::string& group : settings_of(queue)->all_groups()) drop_ledger(queue_group_of(queue, group));
    drop_holds(key_lanes(queue));
    unbind_all(queue);
    change.erase();
  });
  return purged;
}

}  // namespace capstan::queue
