// Adding up a batch's changes, and finishing it once none of its jobs is left.
#pragma once

#include "queue/store/batches.hpp"

namespace capstan::queue {

class Batches : Pinned {
 public:
  Batches();

  shmem::PlacedTable& table() { return table_; }
  shmem::PlacedTable& changes() { return changes_; }

  // These two need the batch's row locked, which keeps everybody else from its changes.
  void absorb(pg::Row& locked, const pg::Row& change);
  // Saves the row, and returns whether that finished the batch. It never waits: a later sweep tries again.
  bool settle(pg::Row& locked);

 private:
  void absorb_all(pg::Row& locked);
  bool try_finish(pg::Row& locked);

  shmem::PlacedTable table_;
  shmem::PlacedTable changes_;
};

inline constexpr shmem::PlaceIndex kBatchesByTimer{batch::kByTimerPlace, batch::kTimerPlace};

// The ids of the batch's live jobs.
pg::Vector<JobId> live_members(Entries& entries, const pg::Row& owner);

}  // namespace capstan::queue
