#include "queue/limits/line.hpp"

#include <algorithm>

#include "shmem/hints/cursor.hpp"

namespace capstan::queue {

Line read_line(Entries& entries, const Settings& settings, QueueGroup queue_group, uint64_t name, Instant now) {
  Line line;
  // Halfway, so that no hint joins what is never read to what is.
  constexpr Instant kStart{kStageLeasedInOtherLine.micros / 2};
  shmem::Cursor cursor(entries.table(), {.horizon = kStageFresh, .uncommitted = true, .start = kStart});
  cursor.add_short_lane(kByLine, line_lane(queue_group, name));
  cursor.add_short_lane(kByOrderKey, leased_in_line_lane(queue_group, name));
  while (const pg::Sighting* found = cursor.next()) {
    const Entry row(found->row);
    const Instant stage = cursor.rank().position.at;
    // An entry that has had a lease stays ahead of any that has not.
    if (stage == kStageFresh && line.head) break;
    line.is_settled &= found->presence == pg::Presence::present && found->xid == 0;
    if (is_leased(row, now)) {
      line.first_deadline = std::min(line.first_deadline, deadline_of(row));
      if (!line.head || !is_leased(*line.head, now)) line.head = row;
      continue;
    }
    if (stage == kStageFresh && found->presence == pg::Presence::arriving) continue;
    // One that can never run counts as what a sweep would make of it. Another clock might disagree.
    if (is_live(row) && (expiry_of(row) <= now || !has_attempts_left(row))) {
      line.is_settled = false;
      if (!will_hold_line(row, settings, now)) continue;
    }
    if (!line.head || (!is_leased(*line.head, now) && row.get(entry::kId) < line.head->get(entry::kId))) {
      line.head = row;
      line.head_is_free = found->presence == pg::Presence::present && found->in_snapshot;
    }
    if (stage != kStageLeased) break;
  }
  line.is_settled &= !cursor.passed_own_departure();
  return line;
}

}  // namespace capstan::queue
