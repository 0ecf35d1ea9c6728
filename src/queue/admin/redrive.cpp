// Bringing dead jobs back.
#include "pg/catalog/settings.hpp"
#include "queue/admin/manage.hpp"
#include "queue/enqueue/dedup.hpp"
#include "queue/store/exit.hpp"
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

bool try_redrive(Entries& entries, Entry& row, Text destination) {
  const Instant now = pg::now();
  const bool moves = destination != row.get(entry::kQueue);
  Revival revival(row);
  std::optional<pg::BriefLock> lock;
  if (const std::optional<Text> dedup_key = row.get(entry::kDedupKey)) {
    const Lane key = key_lane(destination, Kind::job, *dedup_key);
    lock.emplace(lock_of_key(key));
    KeyState state = read_key(entries, key, now);
    if (state.holder ? state.holder != row.get(entry::kId) : state.newcomer != 0) return false;
    for (Entry& other : state.doomed) {
      if (other.get(entry::kId) != row.get(entry::kId)) release_key(entries, {&other, 1}, now);
    }
  }
  if (!moves) revive(row, now);
  const bool redriven = moves ? try_move(entries, row, destination, now) : entries.try_save(row, now);
  if (lock) entries.table().flush();
  if (redriven) revival.finish(entries, row.get(entry::kId), moves ? settings_of(destination)->job_groups().size() : 1);
  return redriven;
}

}  // namespace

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
    const auto is_wanted = [&](const Entry& row) {
      return redriven < request.max_jobs && state_of(row) == State::dead && row.get(entry::kQueue) == request.queue &&
             (!request.group || row.get(entry::kConsumerGroup) == request.group);
    };
    each_locked_copy(entries, ids, is_wanted, [&](Entry& row) {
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
    if (const pg::Scratch scratch;
        kind_of(row) == Kind::job && !was_cancelled(row) && try_redrive(entries, row, destination)) {
      dead.took();
      ++redriven;
    }
    row.discard();
  }
  return redriven;
}

}  // namespace capstan::queue
