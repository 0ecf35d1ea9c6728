// Who holds a deduplication key: a live entry, or a hold that dedup_for left.
#pragma once

#include "pg/process/lock.hpp"
#include "queue/store/entries.hpp"
#include "queue/store/swept.hpp"

namespace capstan::queue {

struct KeyState {
  std::optional<JobId> holder;
  // The holder's live entries, in lock order.
  pg::Vector<Entry, 1> copies;
  // An open transaction that is writing an entry with this key.
  pg::Xid newcomer = 0;
  // These no longer count: debounced entries that have fallen due, and entries that can never run again.
  pg::Vector<Entry, 1> fallen_due;
  pg::Vector<Entry, 1> doomed;
  // Debounced entries that have fallen due, in versions that open transactions are writing.
  pg::Vector<JobId, 1> arriving_due;
  // From read_key_to_rewrite: later than that of every version in the key's lane.
  Instant next_revision;
};

// These read only an index, so they are cheap, and may be true for rows that are gone.
bool may_have_entries(Entries& entries, const Lane& key);
bool may_have_holds(const Lane& keys);

// To add an entry on the strength of the answer, hold lock_of_key until it is flushed.
KeyState read_key(Entries& entries, const Lane& key, Instant now);
// The same for a caller that may rewrite the holder, which has at most `most_copies`. It must hold lock_of_key.
// Its cost does not grow with earlier rewrites, provided that each called revise_key first.
KeyState read_key_to_rewrite(Entries& entries, const Lane& key, size_t most_copies, Instant now);
// Moves the holder's copies to the end of the key's lane, when they are next saved.
void revise_key(const Lane& key, KeyState& state);
pg::LockName lock_of_key(const Lane& key);
// For entries that no longer count, when another takes their key.
void release_key(Entries& entries, std::span<Entry> rows, Instant now);

void hold_key(const Lane& key, Text dedup_key, JobId id, Instant until);
// For one key, or with key_lanes for a whole queue.
void drop_holds(const Lane& keys);
Swept sweep_holds(size_t max_rows, Instant now);

}  // namespace capstan::queue
