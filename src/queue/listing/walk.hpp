// One call's stretch of a listing: it merges sorted sources, stops when it has enough or has done enough, and gives a
// cursor from which the next call goes on.
#pragma once

#include <compare>
#include <deque>
#include <functional>
#include <vector>

#include "pg/storage/table.hpp"

namespace capstan::queue {

// Where a row stands in a listing, which is a sequence of parts that are each sorted in their own way.
struct Rank {
  int64_t part = -1;
  int64_t urgency = 0;
  int64_t time = 0;
  int64_t id = 0;
  int64_t queue_group = 0;

  friend constexpr auto operator<=>(const Rank&, const Rank&) = default;
};

struct Ranked {
  Rank rank;
  pg::Row row;
};

// Appends about `count` rows in order, from the first whose rank is beyond `after`. Returns whether more may follow.
using Source = std::function<bool(const Rank& after, size_t count, std::deque<Ranked>& rows)>;
using Sources = std::vector<Source>;

// For rows that no index has in order. It runs `scan` for every thousand rows that are wanted.
using Offer = FunctionRef<void(const Rank&, pg::Row&)>;
Source sorted_source(std::function<void(Offer)> scan);

class Walk : Pinned {
 public:
  // How many rows a call may pass over.
  static constexpr size_t kBudget = 10000;

  // A cursor fits only a listing with the same identity.
  Walk(pg::Text identity, std::optional<pg::Text> after, size_t wanted, size_t budget = kBudget);

  // When the listing's first call was made. An order that depends on the time goes by this.
  [[nodiscard]] Instant began() const { return began_; }
  // All of a call's scans are as of this.
  [[nodiscard]] const pg::Moment* moment() const { return &moment_; }
  // The part in which the latest row was, or -1.
  [[nodiscard]] int64_t part() const { return latest_.part; }
  [[nodiscard]] bool reaches(int64_t part) const { return !has_stopped() && latest_.part <= part; }

  // `take` says whether the row counts. What it allocates is freed, and so is the row.
  void merge(Sources sources, FunctionRef<bool(const pg::Row&)> take);
  void spend(size_t work) { budget_ -= std::min(work, budget_); }

  [[nodiscard]] bool is_full() const { return wanted_ == 0; }
  [[nodiscard]] bool has_stopped() const { return is_full() || budget_ == 0; }
  // To go on after the latest row that `take` was given.
  [[nodiscard]] pg::Text cursor() const;
  // Nothing once the listing has come to its end.
  [[nodiscard]] std::optional<pg::Text> rest() const { return has_stopped() ? std::optional(cursor()) : std::nullopt; }

 private:
  void go_on_from(pg::Text cursor);

  pg::Moment moment_;
  uint64_t identity_;
  Instant began_;
  Rank latest_;
  size_t wanted_;
  size_t budget_;
};

}  // namespace capstan::queue
