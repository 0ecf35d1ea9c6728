// A call of capstan_private.shows(view, queue) in a view's WHERE clause, as its planner support function sees it.
//
// The call never runs. It is planned as a row-level security policy is: it goes away for a reader who may see
// everything, and otherwise comes before any condition that could leak a row. A security_barrier view would be as safe,
// but would keep every reader's joins, and conditions on JSON, from using an index.
#pragma once

#include "pg/call/call.hpp"

struct SupportRequestSimplify;

namespace capstan::pg {

class ViewFilter {
 public:
  // Nothing if the planner is asking something else.
  static std::optional<ViewFilter> requested_by(const Call& call);

  [[nodiscard]] Text view_name() const { return view_name_; }
  [[nodiscard]] uint32_t view() const { return view_; }
  // The roles whose privileges let the query read the view: the current one, or the owner of a view over it.
  [[nodiscard]] Vector<uint32_t> readers() const;

  // Lets through only the rows whose queue is LIKE one of these.
  void restrict_to(const Vector<Text>& patterns);
  // The plan is made again when this changes.
  void depend_on(uint32_t relation);

  // Answers the planner.
  void finish(Call& call);

 private:
  explicit ViewFilter(SupportRequestSimplify* request);

  SupportRequestSimplify* request_;
  Text view_name_;
  uint32_t view_ = 0;
};

}  // namespace capstan::pg
