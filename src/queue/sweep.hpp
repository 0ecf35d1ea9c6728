// The queue's part of a sweep: lapsed leases, expiry and retention.
#pragma once

#include "queue/entry.hpp"

namespace capstan::queue {

struct Swept {
  // Jobs that died, were exhausted or were deleted.
  size_t rows = 0;
  // Nothing falls due before this. It is `now` if the limit cut the sweep short.
  Instant next_due = Instant::infinity();

  Swept& operator+=(const Swept& other) {
    rows += other.rows;
    next_due = std::min(next_due, other.next_due);
    return *this;
  }
};

// Never waits: a row that another transaction has is left for the next sweep.
Swept sweep(std::optional<Text> queue, size_t max_rows, Instant now);

}  // namespace capstan::queue
