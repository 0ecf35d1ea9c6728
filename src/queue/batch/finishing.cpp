#include "queue/batch/finishing.hpp"

#include "pg/catalog/settings.hpp"
#include "pg/value/json.hpp"
#include "queue/enqueue/enqueue.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/exit.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/timed_rows.hpp"

namespace capstan::queue {
namespace {

int64_t unfinished(const pg::Row& row) {
  return row.get(batch::kTotal) - row.get(batch::kSucceeded) - row.get(batch::kFailed) - row.get(batch::kCancelled);
}

JobId enqueue_finishing_job(const pg::Row& row) {
  pg::JsonBuilder metadata;
  metadata.open_object().key("batch").open_object().key("batch").add(row.get(batch::kBatch));
  for (const pg::Column<int64_t> count : {batch::kTotal, batch::kSucceeded, batch::kFailed, batch::kCancelled})
    metadata.key(count.name).add(row.get(count));
  return enqueue({.queue = *row.get(batch::kFinishQueue),
                  .name = row.get(batch::kFinishName),
                  .metadata = metadata.close().close().finish()},
                 {.payload = pg::detached(row.get(batch::kFinishPayload))});
}

// Jobs that an open transaction was adding when the batch was cancelled. Returns whether none is left.
bool try_cancel_latecomers(const pg::Row& row) {
  Entries entries(pg::Access::write);
  bool is_done = true;
  with_aftermath(entries, [&] {
    for (const JobId id : live_members(entries, row)) {
      const pg::Scratch scratch;
      entries.each_copy(id, [&](Entry& member) {
        if (is_live(member) && member.get(entry::kBatchId) == row.get(batch::kBatchId))
          is_done &= try_settle(entries, member, Outcome::cancelled, Remains::nothing, pg::now());
      });
    }
  });
  return is_done;
}

}  // namespace

Batches::Batches()
    : table_(batch::table, pg::Access::write, {&kBatchesByTimer, 1}),
      changes_(batch_change::table, pg::Access::write, {&kBatchChanges, 1}) {}

void Batches::absorb(pg::Row& locked, const pg::Row& change) {
  if (!changes_.try_remove(change) || locked.has(batch::kFinishedAt)) return;
  const auto add = [&](pg::Column<int64_t> sum, pg::Column<int64_t> part) {
    locked.set(sum, locked.get(sum) + change.get(part));
  };
  add(batch::kTotal, batch_change::kTotal);
  add(batch::kSucceeded, batch_change::kSucceeded);
  add(batch::kFailed, batch_change::kFailed);
  add(batch::kCancelled, batch_change::kCancelled);
}

void Batches::absorb_all(pg::Row& locked) {
  changes_.scan(batch_change::kByBatch, {.equal = {locked.value(batch::kBatchId)}}, [&](pg::Row& change) {
    absorb(locked, change);
    change.discard();
    return true;
  });
}

// With the batch's lock, nobody is adding to it, so every job is counted. One whose ending is not counted is
// unfinished.
bool Batches::try_finish(pg::Row& locked) {
  const std::optional<Text> finish_queue = locked.get(batch::kFinishQueue);
  if ((finish_queue && !pg::try_lock_until_end(membership_lock(*finish_queue), pg::Sharing::shared)) ||
      !pg::try_lock_until_end(batch_lock(locked.get(batch::kBatch)), pg::Sharing::exclusive)) {
    return false;
  }
  absorb_all(locked);
  if (unfinished(locked) != 0) return false;
  const Instant now = pg::now();
  locked.set(batch::kFinishedAt, now);
  if (finish_queue) locked.set(batch::kFinishJobId, enqueue_finishing_job(locked));
  if (const Instant end = now + locked.get(batch::kRetention); end.finite())
    locked.set(batch::kTimerPlace, Place{kTimedRowLane, {}, {end, locked.get(batch::kBatchId)}});
  return true;
}

bool Batches::settle(pg::Row& locked) {
  if (locked.has(batch::kFinishedAt)) return false;
  bool is_stuck = false;
  if (locked.has(batch::kCancelledAt)) {
    absorb_all(locked);
    is_stuck = unfinished(locked) > 0 && !try_cancel_latecomers(locked);
  }
  // Changes are added up in no order, so a count may be too low. Any that is left brings a sweep back.
  if (locked.has(batch::kSealedAt) && (unfinished(locked) <= 0 || locked.has(batch::kCancelledAt))) {
    absorb_all(locked);
    is_stuck |= unfinished(locked) == 0 && !try_finish(locked);
  }
  if (is_stuck) revisit_batch(locked.get(batch::kBatchId));
  table_.update(locked);
  return locked.has(batch::kFinishedAt);
}

pg::Vector<JobId> live_members(Entries& entries, const pg::Row& owner) {
  pg::Vector<JobId> ids;
  entries.table().scan_lane(kByBatch, batch_lane(owner.get(batch::kBatch)), [&](pg::Row& row) {
    if (is_live(Entry(row)) && row.get(entry::kBatchId) == owner.get(batch::kBatchId))
      ids.push_back(row.get(entry::kId));
    row.discard();
    return true;
  });
  return ids;
}

}  // namespace capstan::queue
