// A job that is deleted without having succeeded leaves a tombstone for a week. So a job that was committed, is missing
// and has none has succeeded, and an ack need write nothing.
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

// One tombstone stands for a range of ids that are not known to have been committed. Only one transaction at a time
// may mark any.
void mark_void(JobId first, JobId last, Instant now);
bool is_void(JobId id);

// The highest id whose tombstone was swept.
JobId tombstone_horizon();

Swept sweep_tombstones(size_t max_rows, Instant now);

}  // namespace capstan::queue
