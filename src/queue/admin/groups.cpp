#include "queue/admin/groups.hpp"

#include "pg/catalog/settings.hpp"
#include "queue/admin/manage.hpp"
#include "queue/limits/rate_ledger.hpp"
#include "queue/store/exit.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/settings_change.hpp"

namespace capstan::queue {
namespace {

void each_job_of(Entries& entries, Text queue, Text group, FunctionRef<void(Entry&)> visit) {
  pg::Vector<JobId> ids;
  collect_jobs(entries, queue_group_of(queue, group), kAllStates, ids);
  each_locked_copy(
      entries, ids,
      [&](const Entry& row) { return row.get(entry::kConsumerGroup) == group && row.get(entry::kQueue) == queue; },
      visit);
}

void hand_over(Entries& entries, Text queue, Text from, Text to) {
  each_job_of(entries, queue, from, [&](Entry& row) {
    row.set(entry::kConsumerGroup, to);
    entries.save(row, pg::now());
  });
}

void copy_backlog(Entries& entries, Text queue, std::span<const Text> others, Text group) {
  using namespace entry;  // NOLINT(google-build-using-namespace)
  const Instant now = pg::now();
  pg::Vector<JobId> ids;
  for (const Text other : others)
    collect_jobs(entries, queue_group_of(queue, other), std::array{State::pending, State::processing}, ids);
  std::optional<JobId> latest;
  const auto is_wanted = [](const Entry& row) { return is_live(row) && !is_replaced(row); };
  each_locked_copy(entries, ids, is_wanted, [&](Entry& row) {
    if (std::exchange(latest, row.get(kId)) == row.get(kId)) return;
    // Another group's retries are none of this one's business.
    if (row.has(kClaimedAt)) {
      row.set(kRunAt, std::min(row.get(kRunAt), row.get(kEnqueuedAt)));
      if (row.has(kDebounceUntil)) row.set(kKeyReleased, true);
    }
    set_state(row, State::pending);
    row.set(kConsumerGroup, group);
    row.set(kAttempts, 0);
    for (const pg::AnyColumn& column :
         std::initializer_list<pg::AnyColumn>{kClaimedAt, kLeaseExpiresAt, kLeaseSecret, kLapsedAt, kClaimDuration,
                                              kWorker, kLastError, kBatch, kBatchId, kProgress, kAttemptLog}) {
      row.set_value(column, {});
    }
    entries.add({&row, 1}, now);
    ++tally_of(row)[shmem::Counter::enqueued];
  });
}

// Waits for the queue's open producers, so that each job is either seen here or fanned out by the new list.
bool change_groups(Text queue, Text group, bool adds,
                   FunctionRef<void(Entries&, std::span<const Text> others)> move_jobs) {
  bool changed = false;
  pg::without_holding([&] {
    SettingsChange change(queue);
    pg::Vector<Text> groups = change.row().get(setting::kConsumerGroups).value_or(pg::Vector<Text>());
    const auto found = std::ranges::find(groups, group);
    changed = (found == groups.end()) == adds;
    if (!changed) return;

    pg::lock_until_end(membership_lock(queue), pg::Sharing::exclusive);
    if (!adds) groups.erase(found);
    Entries entries(pg::Access::write);
    move_jobs(entries, {groups.data(), groups.size()});
    if (adds) groups.insert(std::ranges::upper_bound(groups, group), group);
    change.row().set(setting::kConsumerGroups, groups);
    change.save();
  });
  return changed;
}

}  // namespace

bool subscribe(Text queue, Text group, bool backlog) {
  return change_groups(queue, group, true, [&](Entries& entries, std::span<const Text> others) {
    if (others.empty()) return hand_over(entries, queue, "", group);
    if (backlog) copy_backlog(entries, queue, others, group);
  });
}

bool unsubscribe(Text queue, Text group) {
  return change_groups(queue, group, false, [&](Entries& entries, std::span<const Text> others) {
    drop_ledger(queue_group_of(queue, group));
    // No other group has the last one's jobs, so they go back to the queue.
    if (others.empty()) return hand_over(entries, queue, group, "");
    each_job_of(entries, queue, group, [&](Entry& row) {
      expect_locked(try_settle(entries, row, Outcome::purged, Remains::nothing, pg::now()));
    });
  });
}

}  // namespace capstan::queue
