// A workflow's entry in its queue, which has the workflow's id for as long as that is active, or is dead and
// holds its partition's line on an ordered queue.
#pragma once

#include "queue/enqueue/enqueue.hpp"
#include "queue/store/exit.hpp"
#include "workflow/store/workflows.hpp"

namespace capstan::workflow::entry {

using queue::Entry;

inline Instant run_at(const Entry& row) { return row.get(queue::entry::kRunAt); }

std::optional<Entry> find(int64_t id);
// Leaves `row` empty unless it is locked.
pg::Locked lock(int64_t id, pg::RowLock mode, pg::Wait wait, std::optional<Entry>& row);
// The entry that the lease names, whoever holds it now.
std::optional<Entry> lock(Lease lease, pg::RowLock mode);

// What the queue needs to know to add the workflow's entry.
queue::Options options_for(const Workflow& workflow);
queue::Item item_for(const Workflow& workflow);
// Due at once, for a workflow without a deduplication key.
void add(const Workflow& workflow);

// Makes the run under way its first attempt. A shared hold is enough.
void restart_attempts(Entry& row, Instant now);

// These need the entry locked exclusively.
void move(Entry& row, Instant run_at, Instant now);
// Ends the lease and resets the attempts. The entry takes the workflow's app and version.
void put_back(Entry& row, const Workflow& workflow, Instant run_at, Instant now);
void retry(Entry& row, std::optional<Duration> delay, Instant now);
// For the log, before the attempt under way ends by a failure.
void set_error(Entry& row, std::optional<Json> error);
// For a run with no attempts left. The workflow's policy then settles it.
void exhaust(Entry& row, Instant now);
void set_app(Entry& row, Text app, Instant now);
void remove(Entry& row, queue::Outcome outcome, Instant now);

// At commit, though no entry has changed.
void wake_claimer(Text queue);

}  // namespace capstan::workflow::entry
