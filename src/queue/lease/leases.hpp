// What the holder of a lease can do, and what can be done to a worker's leases.
#pragma once

#include "queue/store/entries.hpp"

namespace capstan::queue {

// Applies a transition to each entry whose lease is valid, in lock order, waiting for the row if it must.
// Returns how many there were. With `jobs_only`, a workflow's lease is an error.
using Transition = FunctionRef<bool(Entries& entries, Entry& row, Instant now)>;
size_t finish_leases(std::span<Lease> leases, bool jobs_only, Transition transition);

// Visits the leases that were renewed. Without a duration, each is renewed for as long as it was claimed.
// None goes past its timeout.
void renew_leases(std::span<Lease> leases, std::optional<Duration> duration, FunctionRef<void(Lease)> visit,
                  std::optional<Json> progress = std::nullopt);

// Visits, in lock order, the entries that hold a valid lease: of one queue in all its groups, or of every queue.
// What the visitor allocates is freed after each.
void each_leased(Entries& entries, std::optional<Text> queue, Instant now, FunctionRef<void(const Entry&)> visit);

enum class Eviction {
  lapse,    // as if the leases had run out now
  release,  // attempts are refunded
};

struct Evicted {
  size_t ended = 0;
  // Rows that were passed over under Wait::skip.
  size_t busy = 0;
};

// Ends the valid leases that the chosen workers hold in the chosen queues, on jobs and workflows.
Evicted evict_workers(FunctionRef<bool(Text worker, Text queue)> is_meant, Eviction eviction, pg::Wait wait);

}  // namespace capstan::queue
