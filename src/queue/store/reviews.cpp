#include "queue/store/reviews.hpp"

#include <algorithm>

#include "pg/catalog/settings.hpp"
#include "queue/store/notes.hpp"
#include "schema/job_review.hpp"
#include "shmem/hints/cursor.hpp"

namespace capstan::queue {
namespace {

namespace stored = schema::job_review;

constexpr shmem::PlaceIndex kByDue{stored::kPrimaryKey, stored::kPlace};
// The delay doubles from 10 ms to 640 ms.
constexpr int32_t kMostTries = 7;

}  // namespace

void store_review(const Review& review, Duration delay) {
  pg::Row row;
  row.set(stored::kId, review.id);
  row.set(stored::kFirstChild, review.first_child);
  row.set(stored::kLastChild, review.last_child);
  row.set(stored::kTries, std::min(review.tries + 1, kMostTries));
  row.set(stored::kCause, static_cast<char>(review.cause));
  row.set(stored::kPlace, note_place(pg::real_now() + delay));
  shmem::PlacedTable(stored::table, pg::Access::write, {&kByDue, 1}).insert(row);
}

void store_review(const Review& review) {
  const int32_t tries = std::clamp(review.tries, 0, kMostTries);
  store_review(review, Duration::milliseconds(tries == 0 ? 0 : 5 << tries));
  shmem::wake_at_commit(kNotesKey);
}

Instant take_reviews(size_t max_rows, Instant due_by, pg::Vector<Review>& taken) {
  shmem::PlacedTable rows(stored::table, pg::Access::write, {&kByDue, 1});
  shmem::Cursor due(rows, {.horizon = due_by, .expected = max_rows});
  due.add_track(kByDue, kNoteLane, {});
  while (taken.size() < max_rows) {
    pg::Sighting* found = due.next();
    if (found == nullptr) return due.next_due();
    pg::Row& row = found->row;
    if (rows.try_remove(row)) {
      due.took();
      taken.push_back({static_cast<Review::Cause>(row.get(stored::kCause)), row.get(stored::kId),
                       row.get(stored::kFirstChild), row.get(stored::kLastChild), row.get(stored::kTries)});
    }
    row.discard();
  }
  return pg::real_now();
}

}  // namespace capstan::queue
