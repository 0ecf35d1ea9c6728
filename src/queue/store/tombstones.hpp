// A job that is deleted without having succeeded leaves a tombstone for a week. So a job that is missing and has none
// has succeeded, and an ack need write nothing.
#pragma once

#include "pg/storage/table.hpp"
#include "queue/store/entry.hpp"
#include "queue/store/swept.hpp"

namespace capstan::queue {

struct Tombstone {
  Lease lease;
  Text queue;
  Text group;
  // Otherwise it failed.
  bool is_cancelled = false;
  std::optional<Text> error = {};
  // If it had a lease. Otherwise the secret means nothing.
  std::optional<Text> attempt_outcome = {};
};

void leave_tombstone(const Tombstone& tombstone, Instant now);
// One for each copy.
pg::Vector<Tombstone, 1> tombstones_of(JobId id, const pg::Moment* as_of = nullptr);

// The ids that would have a tombstone if they needed one: they have been drawn, and none of theirs was swept.
struct RememberedIds {
  JobId first = 0;
  JobId last = 0;

  [[nodiscard]] bool contain(JobId id) const { return first <= id && id <= last; }
};
// Ask after looking for the job and its tombstones.
RememberedIds remembered_ids();

Swept sweep_tombstones(size_t max_rows, Instant now);

}  // namespace capstan::queue
