// The entry points of run.sql and wait.sql.
#include "workflow/arguments.hpp"
#include "workflow/publish.hpp"
#include "workflow/settle.hpp"
#include "workflow/wakes.hpp"

namespace capstan::workflow {
namespace {

void return_answer(pg::Call& call, StepRef at, const WaitRequest& request) {
  const Answer answer = wait(at, request);
  call.returns_row(answer.status, answer.value);
}

}  // namespace

CAPSTAN_FUNCTION(workflow_record_step) {
  const StepRef at = required_step(call);
  const Text name = required(call, "step_name", check_name);
  const Outcome outcome{optional(call, "output", check_payload), optional(call, "error", check_payload)};
  if (outcome.output && outcome.error) throw Error(sqlstate::kInvalidValue, "output and error cannot both be given");
  const Recorded recorded = record_step(at, name, outcome, call.optional<Instant>("started_at"));
  call.returns_row(recorded.outcome.output, recorded.outcome.error, recorded.replayed);
}

CAPSTAN_FUNCTION(workflow_check_step) {
  const StepRef at = required_step(call);
  const std::optional<Outcome> stored = check_step(at, required(call, "step_name", check_name));
  if (stored) call.add_row(stored->output, stored->error);
}

CAPSTAN_FUNCTION(workflow_patch) {
  const StepRef at = required_step(call);
  call.returns(patch(at, required(call, "patch", check_name)));
}

CAPSTAN_FUNCTION(workflow_complete) {
  const auto lease = call.required<Lease>("lease");
  call.returns(finish(lease, state::kSucceeded, {.output = optional(call, "output", check_payload)}));
}

CAPSTAN_FUNCTION(workflow_fail) {
  const auto lease = call.required<Lease>("lease");
  call.returns(finish(lease, state::kFailed, {.error = required(call, "error", check_payload)}));
}

CAPSTAN_FUNCTION(workflow_retry) {
  const auto lease = call.required<Lease>("lease");
  const std::optional<Json> error = optional(call, "error", check_payload);
  call.returns(retry(lease, error, optional(call, "delay", queue::check_not_negative)));
}

CAPSTAN_FUNCTION(workflow_continue) {
  const auto lease = call.required<Lease>("lease");
  start_over(lease, optional(call, "input", check_payload));
}

CAPSTAN_FUNCTION(workflow_set_event) {
  const StepRef at = required_step(call);
  const Text key = required(call, "key", check_name);
  set_event(at, key, required(call, "value", check_payload));
}

CAPSTAN_FUNCTION(workflow_write_stream) {
  const StepRef at = required_step(call);
  const Text key = required(call, "key", check_name);
  const Json value = required(call, "value", check_payload);
  call.returns(write_stream(at, key, value, call.defaulted("inside_step", false)));
}

CAPSTAN_FUNCTION(workflow_close_stream) {
  const StepRef at = required_step(call);
  close_stream(at, required(call, "key", check_name));
}

// A negative duration or timeout has elapsed: runners compute them from deadlines.
CAPSTAN_FUNCTION(workflow_sleep) {
  const StepRef at = required_step(call);
  const WaitRequest request{builtin::kSleep, call.optional<Duration>("duration"), call.optional<Instant>("until")};
  if (request.duration.has_value() == request.until.has_value()) {
    throw Error(sqlstate::kInvalidValue, "exactly one of duration and until must be given");
  }
  return_answer(call, at, request);
}

CAPSTAN_FUNCTION(workflow_recv) {
  const StepRef at = required_step(call);
  WaitRequest request{builtin::kRecv};
  request.subject = optional(call, "topic", check_name).value_or("");
  request.duration = call.optional<Duration>("timeout");
  return_answer(call, at, request);
}

CAPSTAN_FUNCTION(workflow_await) {
  const StepRef at = required_step(call);
  WaitRequest request{.step_name = builtin::kAwait, .workflow_ids = required_ids(call)};
  request.quorum = quorum_of(call, request.workflow_ids);
  request.duration = call.optional<Duration>("timeout");
  return_answer(call, at, request);
}

CAPSTAN_FUNCTION(workflow_await_event) {
  const StepRef at = required_step(call);
  WaitRequest request{.step_name = builtin::kAwaitEvent, .workflow_ids = {required(call, "workflow_id", check_key)}};
  request.subject = required(call, "key", check_name);
  request.duration = call.optional<Duration>("timeout");
  return_answer(call, at, request);
}

CAPSTAN_FUNCTION(workflow_suspend) { call.returns(suspend(call.required<Lease>("lease"))); }

CAPSTAN_FUNCTION(workflow_abandon_wait) { abandon_wait(required_step(call)); }

}  // namespace capstan::workflow
