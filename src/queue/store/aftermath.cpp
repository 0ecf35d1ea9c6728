#include "queue/store/aftermath.hpp"

#include <algorithm>
#include <utility>

#include "pg/guard.hpp"
#include "queue/store/reviewer.hpp"

namespace capstan::queue {
namespace {

constexpr size_t kMostHeldBatches = 32;

class Aftermath;
Aftermath* innermost = nullptr;

class Aftermath : Pinned {
 public:
  Aftermath() : outer_(std::exchange(innermost, this)) {}
  ~Aftermath() { innermost = outer_; }

  // What a subtransaction asks for must roll back with it.
  static Aftermath* current() {
    return innermost != nullptr && innermost->level_ == pg::nesting_level() ? innermost : nullptr;
  }

  void add(const BatchChange& change) {
    const auto held = std::ranges::find(changes_, change.batch_id, &BatchChange::batch_id);
    if (held == changes_.end()) {
      if (changes_.size() == kMostHeldBatches) write_changes();
      return changes_.push_back(change);
    }
    held->total += change.total;
    held->succeeded += change.succeeded;
    held->failed += change.failed;
    held->cancelled += change.cancelled;
  }

  void add(const Review& review) { reviews_.push_back(review); }

  void finish(Entries& entries, size_t budget) {
    if (!reviews_.empty()) review_all(entries, budget);
    write_changes();
  }

 private:
  // A review may end jobs, and so ask for more.
  void review_all(Entries& entries, size_t budget) {
    Reviewer reviewer(entries, budget);
    while (!reviews_.empty()) {
      pg::check_interrupts();
      const Review review = reviews_.back();
      reviews_.pop_back();
      const pg::Scratch scratch;
      reviewer.carry_out(review);
    }
  }

  void write_changes() {
    for (const BatchChange& change : changes_) write_batch_change(change);
    changes_.clear();
  }

  Aftermath* outer_;
  int level_ = pg::nesting_level();
  pg::Vector<BatchChange, 1> changes_;
  pg::Vector<Review, 1> reviews_;
};

}  // namespace

void with_aftermath(Entries& entries, FunctionRef<void()> body, size_t budget) {
  if (Aftermath::current() != nullptr) return body();
  Aftermath aftermath;
  body();
  aftermath.finish(entries, budget);
}

void count_in_batch(const BatchChange& change) {
  Aftermath* aftermath = Aftermath::current();
  return aftermath != nullptr ? aftermath->add(change) : write_batch_change(change);
}

void request_review(const Review& review) {
  Aftermath* aftermath = Aftermath::current();
  return aftermath != nullptr ? aftermath->add(review) : store_review(review);
}

Swept sweep_reviews(size_t max_rows, Instant due_by) {
  // Each is at least one job's worth of work, and there must be room for what follows from it.
  constexpr size_t kWorkPerReview = 10;
  Entries entries(pg::Access::write);
  pg::Vector<Review> reviews;
  const Instant next_due = take_reviews(max_rows, due_by, reviews);
  with_aftermath(
      entries, [&] { std::ranges::for_each(reviews, request_review); }, max_rows * kWorkPerReview);
  return {.next_due = next_due};
}

}  // namespace capstan::queue
