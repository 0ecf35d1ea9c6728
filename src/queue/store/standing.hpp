// How a job stands, over all its copies, whether or not it is still there.
#pragma once

#include "queue/store/entries.hpp"
#include "queue/store/tombstones.hpp"

namespace capstan::queue {

struct Standing {
  // These two are as of one moment.
  pg::Vector<Entry, 1> copies;
  pg::Vector<Tombstone, 1> tombstones;
  // Just before that, another transaction was writing a copy. Otherwise whoever ends one does so after this was read.
  bool is_changing = false;
  // Not a job that the caller can see: a workflow's entry, or one that has not been committed.
  bool is_foreign = false;

  [[nodiscard]] bool is_missing() const { return copies.empty() && tombstones.empty(); }
  // True of a missing job too: see RememberedIds.
  [[nodiscard]] bool has_succeeded() const;
  // If it never will, the end of a sentence that says why, such as "was cancelled".
  [[nodiscard]] std::optional<Text> downfall() const;
};

Standing standing_of(Entries& entries, JobId id);
// For an id that the caller has named. A job outside its queues is foreign, and has no copies or tombstones.
Standing standing_in_reach(Entries& entries, JobId id);

// Those who wait for one job's ending listen here, after shmem::note_interest.
inline uint64_t ending_key_of(JobId id) { return mix(static_cast<uint64_t>(id), 18); }

}  // namespace capstan::queue
