// The entry points of start.sql.
#include "workflow/run/start.hpp"
#include "pg/value/json.hpp"
#include "workflow/api/arguments.hpp"

namespace capstan::workflow {
namespace {

// The three ways to start share these runs of options.
void take_address(pg::Call& call, StartRequest& request) {
  request.workflow_id = optional(call, "workflow_id", check_key);
  request.queue = optional(call, "queue", check_name).value_or(request.queue);
  access::require(request.queue);
  request.priority = call.defaulted<int32_t>("priority", 0);
}

void take_limits(pg::Call& call, StartRequest& request) {
  request.timeout = optional(call, "timeout", queue::check_positive);
  request.deadline = call.optional<Instant>("deadline");
  request.max_attempts = optional(call, "max_attempts", queue::check_at_least_one).value_or(request.max_attempts);
  request.partition_key = optional(call, "partition_key", check_key);
}

void take_context(pg::Call& call, StartRequest& request) {
  request.if_exists = queue::mode<IfExists>(call, "if_exists", {"keep", "error"});
  request.attributes = optional(call, "attributes", check_attributes);
  request.metadata = optional(call, "metadata", queue::check_metadata);
  request.app = optional(call, "app", check_name);
  request.app_version = optional(call, "app_version", check_name);
  request.parent = optional_step(call, "parent_lease");
  request.request_id = optional(call, "request_id", check_key);
  request.graceful_timeout = call.defaulted("graceful_timeout", false);
}

void take_options(pg::Call& call, StartRequest& request) {
  request.input = optional(call, "input", check_payload);
  take_address(call, request);
  request.delay = optional(call, "delay", queue::check_not_negative);
  request.run_at = call.optional<Instant>("run_at");
  take_limits(call, request);
  request.dedup_key = optional(call, "dedup_key", check_key);
  request.on_conflict = queue::mode<OnConflict>(call, "on_conflict", {"error", "keep"});
  if (request.on_conflict == OnConflict::keep && !request.dedup_key) {
    throw Error(sqlstate::kInvalidValue, "on_conflict \"keep\" needs dedup_key");
  }
  take_context(call, request);
}

void add_claimed(pg::Call& call, const Claimed& claimed) {
  const Workflow& workflow = claimed.workflow;
  call.add_row(workflow.value(flow::kWorkflowId), queue::lease_of(claimed.entry), workflow.value(flow::kName),
               pg::detached(workflow.get(flow::kInput)), pg::detached(workflow.get(flow::kMetadata)),
               claimed.entry.value(queue::entry::kAttempts), workflow.value(flow::kDeadline),
               claimed.entry.value(queue::entry::kLeaseExpiresAt), claimed.steps, workflow.owes_cancel());
}

}  // namespace

CAPSTAN_ACTIVATING_FUNCTION(workflow_start) {
  StartRequest request{required(call, "name", check_name)};
  take_options(call, request);
  request.order_key = optional(call, "order_key", check_key);
  request.parent_topic = optional(call, "parent_topic", check_name);
  if (request.parent_topic && !request.parent) throw Error(sqlstate::kInvalidValue, "parent_topic needs parent_lease");
  call.returns(start(request).workflow_id);
}

CAPSTAN_ACTIVATING_FUNCTION(workflow_debounce) {
  StartRequest request{required(call, "name", check_name)};
  request.dedup_key = required(call, "dedup_key", check_key);
  request.input = required(call, "input", check_payload);
  request.debounce = {required(call, "period", queue::check_positive),
                      optional(call, "max_wait", queue::check_positive)};
  take_address(call, request);
  take_limits(call, request);
  take_context(call, request);
  request.order_key = optional(call, "order_key", check_key);
  call.returns(start(request).workflow_id);
}

CAPSTAN_ACTIVATING_FUNCTION(workflow_begin) {
  StartRequest request{required(call, "name", check_name)};
  request.worker = required(call, "worker", check_name);
  take_options(call, request);
  request.lease_duration = optional(call, "lease_duration", queue::check_positive);
  request.order_key = optional(call, "order_key", check_key);
  if (const std::optional<Claimed> claimed = start(request).claimed) add_claimed(call, *claimed);
}

CAPSTAN_ACTIVATING_FUNCTION(workflow_claim) {
  queue::Claimant claimant{required(call, "queue", check_queue), queue::Kind::workflow,
                           required(call, "worker", check_name)};
  const int32_t max_workflows = optional(call, "max_workflows", queue::check_batch_size).value_or(1);
  const Duration wait = wait_of(call);
  claimant.lease_duration = optional(call, "lease_duration", queue::check_positive);
  claimant.app = optional(call, "app", check_name);
  claimant.app_version = optional(call, "app_version", check_name);
  const bool load_steps = call.defaulted("load_steps", true);
  if (max_workflows <= 0) return;
  claimant.max_entries = max_workflows;
  claim(claimant, wait, load_steps, [&](const Claimed& claimed) { add_claimed(call, claimed); });
}

}  // namespace capstan::workflow
