// What an operator can do to jobs. Workflows' entries are left alone.
#pragma once

#include "queue/listing/jobs.hpp"
#include "queue/store/entries.hpp"

namespace capstan::queue {

// Whether the job is pending or processing in any group.
bool is_job_live(JobId id);

bool is_cancellable(const Entry& row);
void cancel_locked(Entries& entries, Entry& row, bool keep);
bool cancel(JobId id, bool keep);
bool update(JobId id, std::optional<int32_t> priority, std::optional<Instant> run_at,
            std::optional<int32_t> max_attempts);

// The ids of one group's jobs in these states, appended in no order.
void collect_jobs(Entries& entries, QueueGroup queue_group, std::span<const State> states, pg::Vector<JobId>& ids);
// Locks each copy of these jobs exclusively, in lock order, and visits it if it is still wanted.
void each_locked_copy(Entries& entries, pg::Vector<JobId>& ids, FunctionRef<bool(const Entry&)> wanted,
                      FunctionRef<void(Entry&)> visit);

// The first jobs that match, each once: among these ids, or else in the order of a listing. It reads as far as it must.
pg::Vector<JobId> find_jobs(const JobSearch& search, const std::optional<pg::Vector<JobId>>& ids, size_t max_jobs);

// Returns how many jobs it deleted, counting each once.
size_t purge(const JobSearch& search, const std::optional<pg::Vector<JobId>>& ids = {}, size_t max_jobs = SIZE_MAX);
// Removes every job, group, setting and held key. `check_unused` runs once no producer can add anything, and may throw.
size_t drop(Text queue, FunctionRef<void()> check_unused);

}  // namespace capstan::queue
