// The entry points of manage.sql.
#include "workflow/admin/fork.hpp"
#include "workflow/api/arguments.hpp"
#include "workflow/store/reach.hpp"
#include "workflow/store/status.hpp"

namespace capstan::workflow {
namespace {

Placement placement_of(pg::Call& call) {
  return {optional(call, "queue", check_queue), optional(call, "app_version", check_name)};
}

void take_cut(pg::Call& call, ForkRequest& request) {
  const std::optional<int32_t> from_step = optional(call, "from_step", queue::check_count);
  request.from_step = from_step.value_or(0);
  if (const std::optional<Text> point = call.optional<Text>("from_point")) {
    request.from_point =
        static_cast<ForkPoint>(queue::choose("from_point", *point, {"last_step", "last_failure", "step_named"}));
  }
  request.step_name = optional(call, "step_name", check_name);
  if (!from_step && !request.from_point) {
    throw Error(sqlstate::kNullArgument, "from_step must not be null", {},
                "To run every step again, pass 0 or leave it out.");
  }
  if (request.from_point && request.from_step != 0) {
    throw Error(sqlstate::kInvalidValue, "from_step and from_point cannot both be given");
  }
  if ((request.from_point == ForkPoint::step_named) != request.step_name.has_value()) {
    throw Error(sqlstate::kInvalidValue, "step_name and from_point \"step_named\" must be given together");
  }
}

}  // namespace

CAPSTAN_FUNCTION(workflow_cancel) {
  const pg::Vector<Text> workflow_ids = required_ids(call);
  const Reach reach = reach_of(call);
  cancel_all(span_of(workflow_ids), reach, call.defaulted("graceful", false), [&](Text id) { call.add_row(id); });
}

CAPSTAN_ACTIVATING_FUNCTION(workflow_resume) {
  const pg::Vector<Text> workflow_ids = required_ids(call);
  resume_all(span_of(workflow_ids), placement_of(call), [&](Text id) { call.add_row(id); });
}

CAPSTAN_FUNCTION(workflow_delete) {
  const pg::Vector<Text> workflow_ids = required_ids(call);
  delete_all(span_of(workflow_ids), reach_of(call), [&](Text id) { call.add_row(id); });
}

CAPSTAN_ACTIVATING_FUNCTION(workflow_fork) {
  ForkRequest request;
  request.source_id = required(call, "workflow_id", check_key);
  take_cut(call, request);
  request.new_id = optional(call, "new_id", check_key);
  request.placement = placement_of(call);
  request.timeout = optional(call, "timeout", queue::check_positive);
  request.placement.partition_key = optional(call, "partition_key", check_key);
  request.replace_children = optional(call, "replace_children", check_child_map);
  call.returns(fork(request));
}

CAPSTAN_ACTIVATING_FUNCTION(workflow_rewind) {
  const Text workflow_id = required(call, "workflow_id", check_key);
  const int32_t from_step = required(call, "from_step", queue::check_count);
  Placement placement = placement_of(call);
  placement.partition_key = optional(call, "partition_key", check_key);
  rewind(workflow_id, from_step, placement, call.defaulted("drop_messages", false));
}

CAPSTAN_FUNCTION(workflow_set_delay) {
  const Text workflow_id = required(call, "workflow_id", check_key);
  const std::optional<Duration> delay = optional(call, "delay", queue::check_not_negative);
  const std::optional<Instant> run_at = call.optional<Instant>("run_at");
  if (!delay && !run_at) throw Error(sqlstate::kInvalidValue, "delay or run_at must be given");
  call.returns(set_delay(workflow_id, delay, run_at));
}

CAPSTAN_FUNCTION(workflow_set_attributes) {
  const Text workflow_id = required(call, "workflow_id", check_key);
  const std::optional<Json> attributes = optional(call, "attributes", check_attributes);
  const bool merge = call.defaulted("merge", false);
  if (merge && !attributes) {
    throw Error(sqlstate::kNullArgument, "attributes must not be null in a merge", {},
                "To clear them, leave merge out.");
  }
  set_attributes(workflow_id, attributes, merge);
}

CAPSTAN_FUNCTION(workflow_descendants) {
  Workflows workflows(pg::Access::read);
  const std::optional<Workflow> root = if_in_reach(workflows.find(required(call, "workflow_id", check_key)));
  if (!root) return;
  for_each_descendant(workflows, *root, [&](const Workflow& child, int32_t depth) {
    const pg::Scratch scratch;
    call.add_row(child.workflow_id(), child.get(flow::kParentId), depth, child.get(flow::kName), current_status(child));
  });
}

}  // namespace capstan::workflow
