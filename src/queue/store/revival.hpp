// What a redrive owes to a dead job's batch and dependencies.
#pragma once

#include "queue/store/batches.hpp"

namespace capstan::queue {

class Revival {
 public:
  // Before the row changes. It may wait for a batch that is being finished.
  explicit Revival(Entry& dead);

  // Once the job is live again, under this id and in this many groups.
  void finish(Entries& entries, JobId id, size_t copies);

 private:
  JobId earlier_id_;
  bool was_waiting_;
  std::optional<BatchChange> change_;
  pg::Vector<JobId> parents_;
};

}  // namespace capstan::queue
