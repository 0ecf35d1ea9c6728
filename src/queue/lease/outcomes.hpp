// Asking what became of a job, or of a lease. Nothing here writes.
#pragma once

#include "queue/store/attempts.hpp"
#include "queue/store/entries.hpp"

namespace capstan::queue {

struct JobResult {
  // pending, processing, done, dead, cancelled or unknown.
  Text state;
  std::optional<Json> result = {};
  std::optional<Text> error = {};
};

// Without a group, a job with several copies has ended once all have, and the worst outcome is told.
// It waits for that while `wait` lasts, which comes from shmem::checked_wait.
JobResult result_of(JobId id, std::optional<Text> group, Duration wait);

// The job's copy in that group, which must be named if there are several.
std::optional<Entry> find_job(Entries& entries, JobId id, std::optional<Text> group);

// cancelled, lapsed, timed_out or finished. Nothing while the lease is valid.
std::optional<Text> why_lost(Entries& entries, Lease lease, Instant now);

}  // namespace capstan::queue
