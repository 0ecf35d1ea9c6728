#include "queue/admin/bulk.hpp"

#include <set>
#include <string>
#include <utility>

#include "pg/catalog/settings.hpp"
#include "pg/value/text.hpp"
#include "queue/admin/manage.hpp"
#include "queue/admin/redrive.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/settings.hpp"

namespace capstan::queue {
namespace {

// Finds the next jobs without locks, then locks them in order and acts on those that still match.
StepResult take_step(const JobSearch& search, const BulkStep& step, FunctionRef<bool(const Entry&)> is_eligible,
                     FunctionRef<bool(Entries&, Entry&)> act) {
  // Otherwise the jobs could move to a group that this has not heard of.
  if (!step.is_dry_run) pg::lock_until_end(membership_lock(search.queue), pg::Sharing::shared);
  const auto copy_of = [](const Entry& row) { return std::pair(row.get(entry::kId), queue_group_of(row)); };
  std::set<std::pair<JobId, QueueGroup>> found;
  StepResult result;
  {
    Walk walk(search.identity(), step.after, step.max_rows);
    walk_jobs(search, walk, [&](const Entry& row) { return is_eligible(row) && found.insert(copy_of(row)).second; });
    result.cursor = walk.rest();
  }
  if (step.is_dry_run) return {static_cast<int64_t>(found.size()), result.cursor};

  pg::Vector<JobId> ids;
  for (const auto& [id, queue_group] : found) ids.push_back(id);
  Entries entries(pg::Access::write);
  each_locked_copy(
      entries, ids,
      [&](const Entry& row) { return found.contains(copy_of(row)) && search.matches(row) && is_eligible(row); },
      [&](Entry& row) { result.affected += act(entries, row) ? 1 : 0; });
  return result;
}

// Returns whether that has made a difference.
bool apply(const JobChanges& changes, Entry& row, Instant now) {
  bool differs = false;
  const auto set = [&](auto column, const auto& current, const auto& wanted) {
    if (!wanted || wanted == current) return;
    row.set(column, *wanted);
    differs = true;
  };
  if (changes.run_now && state_of(row) == State::pending && row.get(entry::kRunAt) > now)
    set(entry::kRunAt, row.get(entry::kRunAt), std::optional(now));
  set(entry::kPriority, row.get(entry::kPriority), changes.priority);
  set(entry::kMaxAttempts, max_attempts_of(row), changes.max_attempts);
  set(entry::kLeaseDuration, lease_duration_of(row), changes.lease_duration);
  set(entry::kDeadRetention, row.get(entry::kDeadRetention), changes.dead_retention);
  set(entry::kDoneRetention, row.get(entry::kDoneRetention).value_or(Duration{}), changes.done_retention);
  return differs;
}

void check_movable(const JobSearch& search) {
  if (search.has(State::processing)) {
    throw Error(sqlstate::kInvalidValue, "to_queue cannot move a job that is processing", {},
                "Leave processing out of states.");
  }
  if (!settings_of(search.queue)->groups.empty()) {
    throw Error(sqlstate::kWrongState,
                concat("cannot move jobs out of queue ", pg::quoted(search.queue), ", which has consumer groups"),
                "Each group's copy would become a job of its own.");
  }
}

}  // namespace

StepResult cancel_all(const JobSearch& search, bool keep, const BulkStep& step) {
  return take_step(search, step, &is_cancellable, [&](Entries& entries, Entry& row) {
    cancel_locked(entries, row, keep);
    return true;
  });
}

StepResult purge_all(const JobSearch& search, const BulkStep& step) {
  return take_step(
      search, step, [](const Entry& /*row*/) { return true; },
      [](Entries& entries, Entry& row) {
        expect_locked(try_settle(entries, row, Outcome::purged, Remains::nothing, pg::now()));
        return true;
      });
}

StepResult redrive_all(Text queue, const Filter& filter, std::optional<Text> to_queue, const BulkStep& step) {
  const Text destination = to_queue.value_or(queue);
  if (!step.is_dry_run) pg::lock_until_end(membership_lock(destination), pg::Sharing::shared);
  // Oldest first, so that they run again in the order in which they died.
  return take_step(
      {queue, {State::dead}, filter, pg::Direction::forward}, step,
      [&](const Entry& row) { return filter.cancelled || !was_cancelled(row); },
      [&](Entries& entries, Entry& row) { return try_redrive(entries, row, destination); });
}

StepResult update_all(const JobSearch& search, const JobChanges& changes, const BulkStep& step) {
  const bool moves = changes.to_queue && changes.to_queue != search.queue;
  if (moves && !step.is_dry_run) {
    pg::lock_until_end(membership_lock(search.queue), pg::Sharing::shared);
    pg::lock_until_end(membership_lock(*changes.to_queue), pg::Sharing::shared);
  }
  if (moves) check_movable(search);
  // A change may move a job to where a later step meets it again, and then makes no difference.
  const auto would_change = [&](const Entry& row) {
    Entry copy = row;
    return moves || apply(changes, copy, pg::now());
  };
  return take_step(search, step, would_change, [&](Entries& entries, Entry& row) {
    const Instant now = pg::now();
    apply(changes, row, now);
    // A live entry says with NULL that it is not to be kept.
    if (state_of(row) != State::done && row.get(entry::kDoneRetention) == Duration{})
      row.set(entry::kDoneRetention, std::nullopt);
    if (moves) return try_transfer(entries, row, *changes.to_queue);
    entries.save(row, now);
    return true;
  });
}

}  // namespace capstan::queue
