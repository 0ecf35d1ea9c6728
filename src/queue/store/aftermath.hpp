// What endings leave to do: counting them in their batches, and reviews. By default each becomes a row for a sweep,
// since an ending can come inside a claim. A call that may change other entries does that work itself.
#pragma once

#include "queue/store/batches.hpp"
#include "queue/store/reviews.hpp"

namespace capstan::queue {

// How many jobs and dependencies a call deals with, before it leaves the rest to a sweep.
inline constexpr size_t kAftermathBudget = 10000;

// Runs the body, and then does what it asked for below. It never waits, and must not be used under the limit lock.
void with_aftermath(Entries& entries, FunctionRef<void()> body, size_t budget = kAftermathBudget);

void count_in_batch(const BatchChange& change);
void request_review(const Review& review);

// Carries out stored reviews that are due by the real clock.
Swept sweep_reviews(size_t max_rows, Instant due_by);

}  // namespace capstan::queue
