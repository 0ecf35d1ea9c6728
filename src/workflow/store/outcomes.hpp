// How a workflow ended, as other workflows are told of it.
#pragma once

#include <optional>

#include "pg/value/json.hpp"
#include "workflow/store/workflows.hpp"

namespace capstan::workflow {

// Without a workflow, it has been deleted.
void add_outcome(pg::JsonBuilder& outcomes, Text workflow_id, const std::optional<Workflow>& workflow);

// Sends the outcome of a child that has settled, or else is being deleted, if it has a parent_topic. It clears that, so
// that the parent hears once: save the child afterwards. It takes no lock, since a claim may be what settles the child.
void report_to_parent(Workflows& workflows, Workflow& child, Instant now);

// A report may have gone to a parent that another transaction was deleting. Whoever resolves its wake row calls this.
void drop_reports_if_deleted(Workflows& workflows, int64_t parent);

}  // namespace capstan::workflow
