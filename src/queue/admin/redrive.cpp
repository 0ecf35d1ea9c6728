#include "queue/admin/redrive.hpp"

#include <set>

#include "pg/catalog/settings.hpp"
#include "queue/admin/manage.hpp"
#include "queue/enqueue/dedup.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/exit.hpp"
#include "queue/store/ids.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/revival.hpp"
#include "queue/store/settings.hpp"
#include "shmem/hints/cursor.hpp"

namespace capstan::queue {
namespace {

void revive(Entry& row, Instant now) {
  using namespace entry;  // NOLINT(google-build-using-namespace)
  set_state(row, State::pending);
  row.set(kRunAt, now);
  row.set(kAttempts, 0);
  for (const pg::AnyColumn& column :
       std::initializer_list<pg::AnyColumn>{kExpiresAt, kFinishedAt, kClaimedAt, kWorker, kDebounceUntil, kKeyReleased,
                                            kReplaced, kCancelled, kHoldsLine}) {
    row.set_value(column, {});
  }
}

bool try_move(Entries& entries, Entry& row, Text destination, Instant now) {
  // The other groups' copies keep the id.
  const bool keeps_id = row.get(entry::kConsumerGroup).empty();
  if (!(keeps_id ? try_discard(entries, row) : try_settle(entries, row, Outcome::purged, Remains::nothing, now)))
    return false;
  revive(row, now);
  if (!keeps_id) row.set(entry::kId, new_entry_id());
  row.set(entry::kQueue, destination);
  const std::shared_ptr<const Settings> settings = settings_of(destination);
  for (const std::string& group : settings->job_groups()) {
    Entry copy = row;
    copy.set(entry::kConsumerGroup, group);
    entries.add({&copy, 1}, now);
  }
  return true;
}

// Runs `write` unless another job holds the row's deduplication key in the destination.
bool try_with_key(Entries& entries, const Entry& row, Text destination, Instant now, FunctionRef<bool()> write) {
  const std::optional<Text> dedup_key = row.get(entry::kDedupKey);
  if (!dedup_key) return write();
  const Lane key = key_lane(destination, Kind::job, *dedup_key);
  const pg::BriefLock lock(lock_of_key(key));
  KeyState state = read_key(entries, key, now);
  if (state.holder ? state.holder != row.get(entry::kId) : state.newcomer != 0) return false;
  for (Entry& other : state.doomed) {
    if (other.get(entry::kId) != row.get(entry::kId)) release_key(entries, {&other, 1}, now);
  }
  const bool is_written = write();
  entries.table().flush();
  return is_written;
}

bool is_wanted(const Redrive& request, const Entry& row) {
  return kind_of(row) == Kind::job && state_of(row) == State::dead && row.get(entry::kQueue) == request.queue &&
         is_equal(request.group, row.get(entry::kConsumerGroup)) &&
         (request.ids || request.filter.cancelled || !was_cancelled(row)) && matches(request.filter, row);
}

}  // namespace

bool try_redrive(Entries& entries, Entry& dead, Text destination) {
  const Instant now = pg::now();
  const bool moves = destination != dead.get(entry::kQueue);
  Revival revival(dead);
  const bool redriven = try_with_key(entries, dead, destination, now, [&] {
    if (moves) return try_move(entries, dead, destination, now);
    revive(dead, now);
    return entries.try_save(dead, now);
  });
  if (redriven)
    revival.finish(entries, dead.get(entry::kId), moves ? settings_of(destination)->job_groups().size() : 1);
  return redriven;
}

bool try_transfer(Entries& entries, Entry& locked, Text destination) {
  const Instant now = pg::now();
  const auto write = [&] {
    const std::shared_ptr<const Settings> settings = settings_of(destination);
    const std::span<const std::string> groups = settings->job_groups();
    locked.set(entry::kQueue, destination);
    locked.set(entry::kHoldsLine, std::nullopt);
    for (const std::string& group : groups.subspan(1)) {
      Entry copy = locked;
      copy.set(entry::kConsumerGroup, group);
      // Its batch has counted one ending, and waits for each live copy's.
      if (!is_live(copy)) copy.set(entry::kBatchId, std::nullopt);
      if (const std::optional<int64_t> batch_id = copy.get(entry::kBatchId))
        count_in_batch({.batch_id = *batch_id, .total = 1});
      entries.add({&copy, 1}, now);
    }
    locked.set(entry::kConsumerGroup, groups.front());
    entries.save(locked, now);
    return true;
  };
  return locked.has(entry::kKeyPlace) ? try_with_key(entries, locked, destination, now, write) : write();
}

size_t count_redrivable(const Redrive& request) {
  if (request.group) checked_group(request.queue, *settings_of(request.queue), request.group);
  size_t count = 0;
  const auto take = [&](const Entry& row) {
    const bool counts = count < request.max_jobs && is_wanted(request, row);
    count += counts ? 1 : 0;
    return counts;
  };
  if (!request.ids) {
    const JobSearch search{request.queue, {State::dead}, request.filter};
    Walk walk(search.identity(), {}, request.max_jobs, SIZE_MAX);
    walk_jobs(search, walk, take);
    return count;
  }
  Entries entries(pg::Access::read);
  for (const JobId id : std::set(request.ids->begin(), request.ids->end())) {
    const pg::Scratch scratch;
    entries.each_copy(id, [&](Entry& row) { take(row); });
  }
  return count;
}

size_t redrive(const Redrive& request) {
  Entries entries(pg::Access::write);
  const Text destination = request.to_queue.value_or(request.queue);
  pg::lock_until_end(membership_lock(request.queue), pg::Sharing::shared);
  pg::lock_until_end(membership_lock(destination), pg::Sharing::shared);
  const std::shared_ptr<const Settings> settings = settings_of(request.queue);
  if (request.group) checked_group(request.queue, *settings, request.group);

  size_t redriven = 0;
  if (request.ids) {
    pg::Vector<JobId> ids = *request.ids;
    const auto is_still_wanted = [&](const Entry& row) {
      return redriven < request.max_jobs && is_wanted(request, row);
    };
    each_locked_copy(entries, ids, is_still_wanted, [&](Entry& row) {
      if (redriven < request.max_jobs && try_redrive(entries, row, destination)) ++redriven;
    });
    return redriven;
  }

  shmem::Cursor dead(entries.table(), {.expected = request.max_jobs});
  for (const std::string& group : settings->job_groups()) {
    if (!request.group || group == request.group)
      dead.add_track(kByPlace, dead_lane(queue_group_of(request.queue, group)), {});
  }
  while (redriven < request.max_jobs) {
    pg::Sighting* found = dead.next();
    if (found == nullptr) break;
    Entry row(found->row);
    if (const pg::Scratch scratch; is_wanted(request, row) && try_redrive(entries, row, destination)) {
      dead.took();
      ++redriven;
    }
    row.discard();
  }
  return redriven;
}

}  // namespace capstan::queue
