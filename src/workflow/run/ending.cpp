#include "workflow/run/ending.hpp"

#include "workflow/messaging/events.hpp"
#include "workflow/messaging/messages.hpp"
#include "workflow/step/locking.hpp"
#include "workflow/step/settle.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/status.hpp"

namespace capstan::workflow {

Text finish(Lease lease, Text state, const Outcome& outcome) {
  Workflows workflows(pg::Access::write);
  LockedWorkflow run = lock_leased(workflows, lease, EntryLock::exclusive);
  settle(workflows, run, state, outcome);
  return run.workflow.get(flow::kState);
}

Text retry(Lease lease, std::optional<Json> error, std::optional<Duration> delay) {
  Workflows workflows(pg::Access::write);
  LockedWorkflow run = lock_leased(workflows, lease, EntryLock::exclusive);
  queue::Entry& held = run.entry.value();
  entry::set_error(held, error);
  if (queue::has_attempts_left(held)) {
    entry::retry(held, delay, run.now);
  } else {
    entry::exhaust(held, run.now);
    run.workflow = workflows.find(lease.id).value();
  }
  if (error) {
    const bool is_cancelled = run.workflow.get(flow::kState) == state::kCancelled;
    run.workflow.set(flow::kError,
                     is_cancelled ? error_for(run.workflow.get(flow::kCancelReason).value(), error) : error);
    workflows.save(run.workflow);
  }
  return status_of(run.workflow, run.entry, run.now);
}

void start_over(Lease lease, std::optional<Json> input) {
  Workflows workflows(pg::Access::write);
  LockedWorkflow run = lock_leased(workflows, lease, EntryLock::exclusive);
  Workflow& workflow = run.workflow;
  // A cancel is answered only once, so the next round would run for ever.
  if (workflow.get(flow::kCancelDelivered)) return settle(workflows, run, state::kSucceeded, {});

  remove_rows(step::table, step::kPrimaryKey, workflow.id());
  remove_rows(open_wait::table, open_wait::kPrimaryKey, workflow.id());
  forget_consumed_messages(workflow);
  forget_replaced_events(workflow);
  if (input) workflow.set(flow::kInput, input);
  workflow.set(flow::kRound, workflow.get(flow::kRound) == INT32_MAX ? 0 : workflow.get(flow::kRound) + 1);
  workflow.set(flow::kError, std::nullopt);
  workflow.set(flow::kAppVersion, std::nullopt);
  workflows.save(workflow);
  entry::put_back(run.entry.value(), workflow, run.now, run.now);
}

}  // namespace capstan::workflow
