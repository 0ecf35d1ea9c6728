// Workflows as a caller may name them. One outside its queues is treated as one that does not exist.
#pragma once

#include "access/reach.hpp"
#include "workflow/store/workflows.hpp"

namespace capstan::workflow {

inline bool is_in_reach(const Workflow& workflow) { return access::reaches(workflow.get(flow::kQueue)); }

inline std::optional<Workflow> if_in_reach(const std::optional<Workflow>& workflow) {
  return workflow && is_in_reach(*workflow) ? workflow : std::nullopt;
}

inline std::optional<Workflow> find_in_reach(Text workflow_id) {
  return if_in_reach(Workflows(pg::Access::read).find(workflow_id));
}

// For where there is no acting as if it were not there, as when its id is wanted for a new one.
inline void require_in_reach(const Workflow& workflow) {
  if (!is_in_reach(workflow)) access::throw_out_of_reach();
}

}  // namespace capstan::workflow
