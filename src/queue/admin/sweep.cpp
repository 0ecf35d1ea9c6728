#include "queue/admin/sweep.hpp"

#include "queue/enqueue/dedup.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/limits/rate_ledger.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/ids.hpp"
#include "queue/store/tombstones.hpp"
#include "shmem/hints/cursor.hpp"

namespace capstan::queue {
namespace {

enum class Chore { skipped, done, counted };

// An entry is due from `lag` after its place in the lane.
Swept sweep_lane(Entries& entries, const shmem::PlaceIndex& index, const Lane& lane, Duration lag,
                 std::optional<Text> queue, size_t max_rows, Instant now, FunctionRef<Chore(Entry&)> act) {
  shmem::Cursor due(entries.table(), {.horizon = now - lag, .expected = max_rows});
  if (queue) {
    for (const std::string& group : settings_of(*queue)->all_groups())
      due.add_track(index, lane, track_of(queue_group_of(*queue, group)));
  } else {
    due.add_lane(index, lane);
  }
  Swept swept{.next_due = now};
  for (size_t changed = 0; changed < max_rows;) {
    pg::Sighting* found = due.next();
    if (found == nullptr) return {swept.rows, due.next_due() + lag};
    const pg::Scratch scratch;
    Entry row(found->row);
    const Chore chore = act(row);
    row.discard();
    if (chore == Chore::skipped) continue;
    due.took();
    ++changed;
    if (chore == Chore::counted) ++swept.rows;
  }
  return swept;
}

Swept sweep_entries(Entries& entries, std::optional<Text> queue, size_t max_rows, Instant now) {
  Swept swept = sweep_lane(entries, kByTimer, kTimerLane, {}, queue, max_rows, now, [&](Entry& row) {
    const bool is_done =
        is_live(row) ? try_expire(entries, row, now) : try_settle(entries, row, Outcome::purged, Remains::nothing, now);
    return is_done ? Chore::counted : Chore::skipped;
  });
  swept += sweep_lane(entries, kByPlace, kLeaseLane, kMicrosecond, queue, max_rows - swept.rows, now, [&](Entry& row) {
    // A lapsed entry with attempts left was claimable before this and stays so.
    const Chore chore = has_attempts_left(row) ? Chore::done : Chore::counted;
    return (chore == Chore::done || can_exhaust_at_once(row)) && try_lapse(entries, row, now) ? chore : Chore::skipped;
  });
  return swept;
}

}  // namespace

Swept sweep(std::optional<Text> queue, size_t max_rows, Instant now) {
  Entries entries(pg::Access::write);
  Swept swept;
  with_aftermath(entries, [&] { swept = sweep_entries(entries, queue, max_rows, now); });
  if (!queue) {
    checkpoint_ids(now);
    swept += sweep_tombstones(max_rows, now);
    swept += sweep_holds(max_rows, now);
    swept += sweep_ledger(max_rows, now);
  }
  return swept;
}

}  // namespace capstan::queue
