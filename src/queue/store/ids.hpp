// Drawing ids, and telling the id of a job that is gone from one whose enqueue was never committed.
// Neither leaves a row. Rollbacks are noted in shared memory, and a sweep turns them into tombstones. It also writes a
// checkpoint, up to which that is complete. After a restart, whatever is missing above the checkpoint is in doubt.
#pragma once

#include "queue/store/entry.hpp"
#include "shmem/ids/doubts.hpp"

namespace capstan::queue {

JobId new_entry_id();
void draw_entry_ids(std::span<JobId> ids);
// For one that this transaction drew, and then gave to no job.
void give_up_entry_id(JobId id);

// Call before deleting a job that leaves no tombstone, since until then its row is the proof that it was committed.
void account_for_ids();

// The ids that would have a tombstone if they needed one. Make it, look for the jobs and their tombstones, and then
// ask.
class RememberedIds {
 public:
  RememberedIds();

  // It is no workflow's, its enqueue was committed, and none of its tombstones can have been swept.
  [[nodiscard]] bool contain(JobId id);

 private:
  void read_doubts();

  JobId checkpoint_;
  JobId highest_;
  pg::Vector<shmem::Doubt> doubts_;
  bool has_read_doubts_ = false;
};

// Never waits. It does nothing while another transaction does it.
void checkpoint_ids(Instant now);

}  // namespace capstan::queue
