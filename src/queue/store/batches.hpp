// Counting a batch's jobs. A change is a row of its own, so that those who make them never wait for each other.
// src/queue/batch adds the changes up, and finishes batches.
#pragma once

#include "queue/store/entries.hpp"
#include "schema/batch.hpp"
#include "schema/batch_change.hpp"

namespace capstan::queue {

namespace batch = schema::batch;
namespace batch_change = schema::batch_change;

inline constexpr shmem::PlaceIndex kBatchChanges{batch_change::kPrimaryKey, batch_change::kPlace};

struct BatchChange {
  int64_t batch_id = 0;
  int64_t total = 0;
  int64_t succeeded = 0;
  int64_t failed = 0;
  int64_t cancelled = 0;
};

// Wakes the background worker at commit.
void write_batch_change(const BatchChange& change);
// Makes the next sweep look at the batch again.
void revisit_batch(int64_t batch_id);

// These keep the batch from finishing until the transaction ends.
// Returns the batch's id, or raises if it takes no more jobs.
int64_t join_batch(Entries& entries, Text name);
// For a dead job that is to be redriven. False if its batch is over.
bool rejoin_batch(const Entry& dead);

// Whether the caller reaches every queue that the role which created the batch did.
bool is_batch_in_reach(const pg::Row& row);
[[noreturn]] void throw_no_such_batch(Text name);

}  // namespace capstan::queue
