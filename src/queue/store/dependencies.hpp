// Jobs that wait for others. An edge lasts until its parent has succeeded, or its child is deleted.
#pragma once

#include "queue/store/entries.hpp"

namespace capstan::queue {

// Those of the jobs that have not succeeded, each once. Raises QC004 for one of which nothing is known.
pg::Vector<JobId> unmet_dependencies(pg::Vector<JobId> ids);

// For jobs that have just been written as waiting.
void add_dependencies(Entries& entries, std::span<const JobId> parents, std::span<const JobId> children);

// In the order of their ids.
pg::Vector<JobId> parents_of(JobId child);

// Such as: job 7 is waiting for job 3, which is dead.
std::string describe_wait(Entries& entries, JobId child);

}  // namespace capstan::queue
