// Acting on all the workflows that match, a step at a time. The counts leave out descendants that do not match.
#pragma once

#include "queue/listing/step.hpp"
#include "workflow/admin/manage.hpp"
#include "workflow/listing/search.hpp"

namespace capstan::workflow {

queue::StepResult cancel_matching(const Search& search, Reach reach, bool graceful, const queue::BulkStep& step);
// Passes over those that have cleaned up after a graceful cancel.
queue::StepResult resume_matching(const Search& search, const Placement& placement, const queue::BulkStep& step);
queue::StepResult delete_matching(const Search& search, Reach reach, const queue::BulkStep& step);

}  // namespace capstan::workflow
