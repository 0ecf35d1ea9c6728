#include "workflow/step/settle.hpp"

#include "pg/value/json.hpp"
#include "pg/value/json_parts.hpp"
#include "queue/store/schedule_runs.hpp"
#include "shmem/stats/counters.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/outcomes.hpp"
#include "workflow/store/signals.hpp"

namespace capstan::workflow {
namespace {

struct Ending {
  queue::Outcome outcome;
  shmem::Counter counter;
};

Ending ending_for(Text state, std::optional<Json> error) {
  if (state == state::kSucceeded) return {queue::Outcome::succeeded, shmem::Counter::acked};
  if (state == state::kFailed) return {queue::Outcome::failed, shmem::Counter::failed};
  if (state == state::kDead) return {queue::Outcome::exhausted, shmem::Counter::dead};
  if (error && pg::json_string_member(*error, "reason") == reason::kTimeout)
    return {queue::Outcome::expired, shmem::Counter::expired};
  return {queue::Outcome::cancelled, shmem::Counter::cancelled};
}

}  // namespace

Json error_for(Text reason, std::optional<Json> own_error) {
  pg::JsonBuilder error;
  error.open_object().key("reason").add(reason);
  if (own_error) error.key("error").add(*own_error);
  return error.close().finish();
}

void settle(Workflows& workflows, LockedWorkflow& run, Text state, Outcome outcome) {
  Workflow& workflow = run.workflow;
  if (const std::optional<Text> why = workflow.get(flow::kCancelReason); why && state != state::kCancelled) {
    state = state::kCancelled;
    outcome.error = error_for(*why, outcome.error);
  }
  const Ending ending = ending_for(state, outcome.error);
  if (run.entry) {
    if (state == state::kFailed) entry::set_error(*run.entry, outcome.error);
    entry::remove(*run.entry, ending.outcome, run.now);
    note_last_attempt(workflow, *run.entry);
    run.entry.reset();
  }
  stop_watching(workflow);
  workflow.set(flow::kState, state);
  workflow.set(flow::kOutput, outcome.output);
  workflow.set(flow::kError, outcome.error);
  workflow.set(flow::kFinishedAt, run.now);
  report_to_parent(workflows, workflow, run.now);
  workflows.save(workflow);
  announce_settled(workflow);
  if (workflow.has(flow::kSchedule)) {
    const auto error = outcome.error ? std::optional(pg::json_text(*outcome.error)) : std::nullopt;
    queue::note_run_ending(workflow.get(flow::kId), "", {ending.outcome, workflow.get(flow::kStartedAt), error},
                           run.now);
  }
  ++shmem::tally(workflow.get(flow::kQueue), {}, true, workflow.get(flow::kName))[ending.counter];
}

void note_last_attempt(Workflow& workflow, const queue::Entry& entry) {
  workflow.set(flow::kAttempts, entry.get(queue::entry::kAttempts));
  workflow.set(flow::kWorker, entry.get(queue::entry::kWorker));
  workflow.set(flow::kClaimedAt, entry.get(queue::entry::kClaimedAt));
  workflow.set(flow::kAttemptLog, pg::detached(entry.get(queue::entry::kAttemptLog)));
}

bool cancel(Workflows& workflows, LockedWorkflow& run, Text reason, bool graceful) {
  Workflow& workflow = run.workflow;
  if (!workflow.is_active() && workflow.get(flow::kState) != state::kDead) return false;
  if (!graceful || !workflow.is_active() || !workflow.has(flow::kStartedAt)) {
    const std::optional<Json> cause_of_death = workflow.is_active() ? std::nullopt : workflow.get(flow::kError);
    settle(workflows, run, state::kCancelled, {.error = error_for(reason, cause_of_death)});
    return true;
  }
  if (workflow.has(flow::kCancelReason)) return false;
  workflow.set(flow::kCancelReason, reason);
  // One that waits out a backoff is woken too.
  if (run.entry && !queue::is_leased(*run.entry, run.now)) {
    rouse(workflows, run);
  } else {
    workflows.save(workflow);
  }
  return true;
}

void enforce_deadline(Workflows& workflows, LockedWorkflow& run) {
  cancel(workflows, run, reason::kTimeout, run.workflow.get(flow::kGracefulTimeout));
}

void rouse(Workflows& workflows, LockedWorkflow& run) {
  stop_watching(run.workflow);
  workflows.save(run.workflow);
  if (run.entry && entry::run_at(*run.entry) > run.now) entry::move(*run.entry, run.now, run.now);
}

}  // namespace capstan::workflow
