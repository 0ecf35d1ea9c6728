// The lines of an ordered queue: which entry is at the head of one, and which dead entries stay there.
#pragma once

#include "queue/store/entries.hpp"
#include "queue/store/kind.hpp"
#include "queue/store/settings.hpp"

namespace capstan::queue {

// For a live entry that is being exhausted, or that has no attempts left and only waits for somebody to notice.
inline bool will_hold_line(const Entry& row, const Settings& settings, Instant now) {
  return settings.ordered && line_of(row) != 0 && policy_of(row).would_stay_dead(row, settings, now);
}

struct Line {
  std::optional<Entry> head;
  // No other transaction is writing the head, and this one's snapshot shows it.
  bool head_is_free = false;
  // No open transaction can change the head without telling the hints.
  bool is_settled = true;
  // Of the leases in the line.
  Instant first_deadline = Instant::infinity();
};

Line read_line(Entries& entries, const Settings& settings, QueueGroup queue_group, uint64_t name, Instant now);

}  // namespace capstan::queue
