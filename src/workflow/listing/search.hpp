// Going through workflows by status.
#pragma once

#include <functional>
#include <string>

#include "queue/listing/filter.hpp"
#include "queue/listing/walk.hpp"
#include "workflow/store/workflows.hpp"

namespace capstan::workflow {

// One of the statuses that users see, or active, settled or all.
Text parse_status(Text status);

struct Search {
  Text status;
  queue::Filter filter;
  // Whether the caller may have the workflows of a queue. Every row passes through this.
  std::function<bool(Text queue)> admits_queue;

  // For a Walk.
  [[nodiscard]] std::string identity() const { return concat("workflows ", status); }
  [[nodiscard]] bool matches(const Workflow& workflow, const std::optional<queue::Entry>& entry, Instant now) const;
};

// The entry is there while the workflow is active. It returns whether the workflow counts.
using Take = FunctionRef<bool(const Workflow& workflow, const std::optional<queue::Entry>& entry, Instant now)>;
void walk_workflows(const Search& search, queue::Walk& walk, Take take);

}  // namespace capstan::workflow
