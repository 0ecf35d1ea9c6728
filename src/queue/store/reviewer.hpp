// Carries out reviews. Only aftermath.cpp uses it.
#pragma once

#include "queue/store/reviews.hpp"
#include "queue/store/standing.hpp"

namespace capstan::queue {

class Reviewer : Pinned {
 public:
  Reviewer(Entries& entries, size_t budget);

  // Whatever it cannot do now, or within the budget, it stores.
  void carry_out(const Review& review);

 private:
  // These return false if another transaction was in the way.
  bool try_carry_out(const Review& review);
  bool try_review_parent(const Review& review);
  bool try_release(JobId child);
  bool try_doom(JobId child, JobId parent, Text downfall);
  bool try_forget(JobId child);
  bool try_supersede(JobId id);
  bool try_change_copies(JobId id, FunctionRef<void(Entry&)> change);

  void each_edge(const Review& review, FunctionRef<bool(pg::Row& edge)> try_settle_edge);

  Entries& entries_;
  pg::OpenTable edges_;
  size_t budget_;
  Instant now_;
};

}  // namespace capstan::queue
