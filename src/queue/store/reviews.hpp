// A review is something to be done to other entries because of one job. None ever waits: where another transaction is
// in the way, it is stored, and a sweep tries again.
#pragma once

#include "queue/store/entries.hpp"
#include "queue/store/swept.hpp"

namespace capstan::queue {

struct Review {
  // These are stored.
  enum class Cause : char {
    ended = 'e',         // its dependents may be free, or doomed
    depended_on = 'd',   // it has new dependents, and may have ended meanwhile
    unmarked = 'u',      // only shared memory knows so far that it has dependents
    parents_done = 'p',  // it may have nothing more to wait for
    deleted = 'x',       // it was waiting
    superseded = 's',    // a later burst of its debounce key has begun
  };

  Cause cause = Cause::ended;
  JobId id = 0;
  // Which of its dependents this is about.
  JobId first_child = 0;
  JobId last_child = INT64_MAX;
  int32_t tries = 0;
};

// For a sweep to do at once, a little later with each try, or after the delay.
void store_review(const Review& review);
void store_review(const Review& review, Duration delay);

// Deletes stored reviews that are due by the real clock, and appends them. Returns when the next is due.
Instant take_reviews(size_t max_rows, Instant due_by, pg::Vector<Review>& taken);

}  // namespace capstan::queue
