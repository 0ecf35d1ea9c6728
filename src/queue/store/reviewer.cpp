#include "queue/store/reviewer.hpp"

#include <algorithm>

#include "pg/catalog/settings.hpp"
#include "queue/store/exit.hpp"
#include "schema/dependency.hpp"

namespace capstan::queue {
namespace {

namespace edge = schema::dependency;
using Cause = Review::Cause;

// Most jobs have ended by then, and so are never written for the sake of their dependents.
constexpr Duration kMarkingDelay = Duration::seconds(2);

bool is_marked(const Standing& parent) {
  return std::ranges::all_of(parent.copies, [](const Entry& row) { return row.has(entry::kHasDependents); });
}

}  // namespace

Reviewer::Reviewer(Entries& entries, size_t budget)
    : entries_(entries), edges_(edge::table, pg::Access::write), budget_(budget), now_(pg::now()) {}

void Reviewer::carry_out(const Review& review) {
  if (budget_ == 0) {
    Review untried = review;
    untried.tries = 0;
    return store_review(untried);
  }
  --budget_;
  if (!try_carry_out(review)) store_review(review);
}

bool Reviewer::try_carry_out(const Review& review) {
  switch (review.cause) {
    case Cause::ended:
    case Cause::depended_on:
    case Cause::unmarked:
      return try_review_parent(review);
    case Cause::parents_done:
      return try_release(review.id);
    case Cause::deleted:
      return try_forget(review.id);
    case Cause::superseded:
      return try_supersede(review.id);
  }
  throw_unknown("review");
}

bool Reviewer::try_review_parent(const Review& review) {
  bool has_edges = false;
  edges_.scan_dirty(edge::kPrimaryKey,
                    {{pg::to_value(review.id)}, pg::to_value(review.first_child), pg::to_value(review.last_child)},
                    [&](pg::Sighting& /*found*/) { return !(has_edges = true); });
  if (!has_edges) return true;

  const Standing parent = standing_of(entries_, review.id);
  if (parent.has_succeeded()) {
    each_edge(review, [&](pg::Row& row) {
      if (!edges_.try_remove(row)) return false;
      if (!try_release(row.get(edge::kChild))) store_review({Cause::parents_done, row.get(edge::kChild)});
      return true;
    });
    return true;
  }
  // These edges stay, so that a dependent which is redriven asks again.
  if (const std::optional<Text> downfall = parent.downfall()) {
    each_edge(review, [&](pg::Row& row) { return try_doom(row.get(edge::kChild), review.id, *downfall); });
    return true;
  }
  if (parent.is_changing) return false;
  if (review.cause == Cause::ended || is_marked(parent)) return true;
  if (review.cause == Cause::unmarked)
    return try_change_copies(review.id, [&](Entry& row) {
      row.set(entry::kHasDependents, true);
      entries_.save(row, now_);
    });
  store_review({Cause::unmarked, review.id, review.first_child, review.last_child}, kMarkingDelay);
  return true;
}

// Stores one review for the edges that were in others' hands, and one for those beyond the budget.
void Reviewer::each_edge(const Review& review, FunctionRef<bool(pg::Row& edge)> try_settle_edge) {
  std::optional<Review> again;
  const auto visit = [&](pg::Sighting& found) {
    const JobId child = found.row.get(edge::kChild);
    if (budget_ == 0) {
      store_review({review.cause, review.id, child, review.last_child});
      return false;
    }
    if (found.presence == pg::Presence::just_left) return true;
    if (found.presence == pg::Presence::present) --budget_;
    if (const pg::Scratch scratch; found.presence != pg::Presence::present || !try_settle_edge(found.row)) {
      if (!again) again = {review.cause, review.id, child, child, review.tries};
      again->last_child = child;
    }
    found.row.discard();
    return true;
  };
  edges_.scan_dirty(edge::kPrimaryKey,
                    {{pg::to_value(review.id)}, pg::to_value(review.first_child), pg::to_value(review.last_child)},
                    visit);
  if (again) store_review(*again);
}

// Everybody deletes an edge first and then looks at the others, so of two who delete the last ones, one sees both go.
bool Reviewer::try_release(JobId child) {
  bool still_waits = false;
  bool is_unsure = false;
  const auto visit = [&](pg::Row& row) {
    const pg::Presence presence = edges_.inspect(row.tid()).presence;
    still_waits = presence == pg::Presence::present;
    is_unsure |= presence == pg::Presence::leaving;
    return !still_waits;
  };
  // The parent with the highest id tends to end last.
  edges_.scan(edge::kByChild, {.equal = {pg::to_value(child)}}, visit, pg::Direction::backward);
  if (still_waits) return true;
  return !is_unsure && try_change_copies(child, [&](Entry& row) {
    if (!is_waiting(row)) return;
    row.set(entry::kWaiting, std::nullopt);
    if (is_live(row)) row.set(entry::kRunAt, std::max(row.get(entry::kRunAt), now_));
    entries_.save(row, now_);
  });
}

bool Reviewer::try_doom(JobId child, JobId parent, Text downfall) {
  const Standing standing = standing_of(entries_, child);
  if (standing.is_changing) return false;
  if (std::ranges::none_of(standing.copies, is_live)) return true;
  return try_change_copies(child, [&](Entry& row) {
    if (!is_live(row)) return;
    const std::string error = concat("job ", parent, ", which it depends on, ", downfall);
    row.set(entry::kLastError, error);
    row.set(entry::kCancelled, true);
    expect_locked(try_settle(entries_, row, Outcome::cancelled, Remains::dead, now_));
  });
}

bool Reviewer::try_forget(JobId child) {
  const Standing standing = standing_of(entries_, child);
  if (!standing.copies.empty()) return !standing.is_changing;
  bool is_done = true;
  edges_.scan(edge::kByChild, {.equal = {pg::to_value(child)}}, [&](pg::Row& row) {
    is_done &= edges_.try_remove(row);
    row.discard();
    return true;
  });
  return is_done;
}

// A copy that is running may finish, and one that has not had its first run gets that.
bool Reviewer::try_supersede(JobId id) {
  if (standing_of(entries_, id).is_changing) return false;
  return try_change_copies(id, [&](Entry& row) {
    if (!is_live(row)) return;
    row.set(entry::kKeyReleased, true);
    row.set(entry::kReplaced, true);
    expect_locked(row.has(entry::kClaimedAt) && !is_leased(row, now_)
                      ? try_settle(entries_, row, Outcome::replaced, Remains::nothing, now_)
                      : entries_.try_save(row, now_));
  });
}

// Whoever adds a copy holds another meanwhile, so once all that were seen are locked, a second read shows every one.
bool Reviewer::try_change_copies(JobId id, FunctionRef<void(Entry&)> change) {
  pg::Vector<Entry, 1> locked;
  bool is_busy = false;
  entries_.each_copy(id, [&](Entry& row) {
    is_busy = is_busy || entries_.table().lock(row, pg::RowLock::exclusive, pg::Wait::skip) != pg::Locked::yes;
    locked.push_back(row);
  });
  if (is_busy) return false;
  size_t copies = 0;
  entries_.each_copy(id, [&](Entry& /*row*/) { ++copies; });
  if (copies != locked.size()) return false;
  for (Entry& row : locked) change(row);
  return true;
}

}  // namespace capstan::queue
