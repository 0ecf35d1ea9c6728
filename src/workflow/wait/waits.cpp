#include "workflow/wait/waits.hpp"

#include "access/reach.hpp"
#include "pg/value/json.hpp"
#include "workflow/messaging/events.hpp"
#include "workflow/messaging/messages.hpp"
#include "workflow/step/graceful_cancel.hpp"
#include "workflow/store/outcomes.hpp"

namespace capstan::workflow {
namespace {

constexpr Text kPending = "pending";
constexpr Text kReady = "ready";
constexpr Text kTimedOut = "timed_out";
constexpr Text kAbandoned = "abandoned";

// Which targets this call has found active already, by position. Empty if it has read none.
using SeenActive = pg::Vector<bool>;

// To answer "pending" would suspend a run that is then woken for what it cannot read, again and again.
void require_readable(const std::optional<Workflow>& target) {
  if (target && !access::may_read_results_of(target->get(flow::kQueue))) access::throw_out_of_reach();
}

std::optional<Json> awaited_event(Workflows& workflows, Text workflow_id, Text key, Instant ends_at) {
  const std::optional<Workflow> target = workflows.find(workflow_id);
  require_readable(target);
  return target ? event_as_of(*target, key, ends_at) : std::nullopt;
}

pg::Row define_wait(Step& step, const WaitRequest& request, SeenActive& seen_active) {
  pg::Vector<int64_t> targets;
  if (request.step_name == builtin::kAwait) {
    for (const Text workflow_id : request.workflow_ids) {
      const pg::Scratch scratch;
      const std::optional<Workflow> target = step.workflows().find(workflow_id);
      if (!target || !access::may_read_results_of(target->get(flow::kQueue))) throw_unknown(workflow_id);
      targets.push_back(target->id());
      seen_active.push_back(target->is_active());
    }
  }
  pg::Row wait;
  wait.set(open_wait::kWorkflow, step.workflow().id());
  wait.set(open_wait::kStartedAt, step.now());
  wait.set(open_wait::kEndsAt,
           request.duration ? step.now() + *request.duration : request.until.value_or(Instant::infinity()));
  wait.set(open_wait::kStepId, step.step_id());
  wait.set(open_wait::kAnyTarget, request.quorum == Quorum::any);
  wait.set(open_wait::kStepName, request.step_name);
  wait.set(open_wait::kSubject, request.subject);
  wait.set(open_wait::kTargetIds, request.workflow_ids);
  wait.set(open_wait::kTargets, targets);
  return wait;
}

// Each outcome comes from one read, so that the status and the value agree whatever settles or resumes meanwhile.
Answer answer_await(Workflows& workflows, const pg::Row& wait, bool is_over, const SeenActive& seen_active) {
  const pg::Vector<int64_t> targets = wait.get(open_wait::kTargets);
  const pg::Vector<Text> target_ids = wait.get(open_wait::kTargetIds);
  const bool needs_all = !wait.get(open_wait::kAnyTarget);
  pg::JsonBuilder outcomes;
  outcomes.open_array();
  size_t settled = 0;
  for (size_t i = 0; i < targets.size(); ++i) {
    const bool is_active = !seen_active.empty() && seen_active[i];
    const std::optional<Workflow> target = is_active ? std::nullopt : workflows.find(targets[i]);
    if (!is_active &&
        (!target || (!target->is_active() && target->get(flow::kFinishedAt) <= wait.get(open_wait::kEndsAt)))) {
      require_readable(target);
      add_outcome(outcomes, target_ids[i], target);
      ++settled;
    } else if (needs_all && !is_over) {
      return {kPending};
    }
  }
  const bool is_ready = needs_all ? settled == targets.size() : settled > 0;
  if (!is_ready && !is_over) return {kPending};
  return {is_ready ? kReady : kTimedOut, outcomes.close().finish()};
}

// Only what happened by the wait's deadline counts, so that the answer does not depend on when a runner asks.
Answer answer(Step& step, const pg::Row& wait, const SeenActive& seen_active) {
  if (take_cancel(step)) return {kCancelledStep};
  const Text name = wait.get(open_wait::kStepName);
  const Text subject = wait.get(open_wait::kSubject);
  const Instant ends_at = wait.get(open_wait::kEndsAt);
  const bool is_over = ends_at <= step.now();
  if (name == builtin::kSleep) return {is_over ? kReady : kPending};
  if (name == builtin::kAwait) return answer_await(step.workflows(), wait, is_over, seen_active);

  const std::optional<Json> value =
      name == builtin::kRecv ? consume_message(step, subject, ends_at)
                             : awaited_event(step.workflows(), wait.get(open_wait::kTargetIds).at(0), subject, ends_at);
  if (value) return {kReady, value};
  return {is_over ? kTimedOut : kPending};
}

void record_answer(Step& step, const pg::Row& wait, const Answer& answer) {
  pg::Row outcome;
  outcome.set(step::kStatus, answer.status);
  outcome.set(step::kOutput, answer.value);
  outcome.set(step::kStartedAt, wait.get(open_wait::kStartedAt));
  step.record(wait.get(open_wait::kStepName), outcome);
}

void register_wait(Step& step, pg::Row& wait) {
  pg::OpenTable(open_wait::table, pg::Access::write).insert(wait);
  if (step.workflow().get(flow::kHasWaited)) return;
  step.workflow().set(flow::kHasWaited, true);
  step.workflows().save(step.workflow());
}

void unregister_wait(const pg::Row& wait) { pg::OpenTable(open_wait::table, pg::Access::write).remove(wait); }

Answer recorded_answer(Step& step, const pg::Row& recorded) {
  const std::optional<Text> status = recorded.get(step::kStatus);
  if (!status) step.throw_mismatch("The step recorded there is not a wait.");
  return {*status, pg::detached(recorded.get(step::kOutput))};
}

}  // namespace

Answer wait(StepRef at, const WaitRequest& request) {
  Step step(at);
  if (const std::optional<pg::Row> recorded = step.recorded()) {
    step.expect_name(recorded->get(step::kStepName), request.step_name);
    return recorded_answer(step, *recorded);
  }
  const std::optional<pg::Row> registered = step.open_wait();
  if (registered) step.expect_name(registered->get(open_wait::kStepName), request.step_name);

  SeenActive seen_active;
  pg::Row wait = registered ? *registered : define_wait(step, request, seen_active);
  const Answer given = answer(step, wait, seen_active);
  if (given.status != kPending) {
    record_answer(step, wait, given);
    if (registered) unregister_wait(wait);
  } else if (!registered) {
    register_wait(step, wait);
  }
  return given;
}

void abandon_wait(StepRef at) {
  Step step(at);
  if (const std::optional<pg::Row> recorded = step.recorded()) {
    recorded_answer(step, *recorded);
    return;
  }
  const std::optional<pg::Row> wait = step.open_wait();
  if (!wait) throw Error(sqlstate::kWrongState, concat("no wait is registered at step ", at.step_id));
  record_answer(step, *wait, {kAbandoned});
  unregister_wait(*wait);
}

bool has_settled(Workflows& workflows, int64_t id) {
  const pg::Scratch scratch;
  const std::optional<Workflow> workflow = workflows.find(id);
  return !workflow || !workflow->is_active();
}

}  // namespace capstan::workflow
