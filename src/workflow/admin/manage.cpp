#include "workflow/admin/manage.hpp"

#include "pg/guard.hpp"
#include "pg/value/json.hpp"
#include "pg/value/text.hpp"
#include "queue/store/validation.hpp"
#include "workflow/messaging/events.hpp"
#include "workflow/messaging/messages.hpp"
#include "workflow/messaging/streams.hpp"
#include "workflow/run/start.hpp"
#include "workflow/step/graceful_cancel.hpp"
#include "workflow/step/settle.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/outcomes.hpp"
#include "workflow/store/signals.hpp"
#include "workflow/store/status.hpp"

namespace capstan::workflow {
namespace {

// A new entry under the same id: no lease, no attempts, no key. A timeout starts again at the next claim.
void enqueue_afresh(Workflows& workflows, LockedWorkflow& run, const Placement& placement) {
  Workflow& workflow = run.workflow;
  if (run.entry) {
    entry::remove(*run.entry, queue::Outcome::replaced, run.now);
    note_last_attempt(workflow, *run.entry);
  }
  stop_watching(workflow);
  placement.apply_to(workflow);
  workflow.set(flow::kState, state::kActive);
  carry_cancel(workflow, std::nullopt, workflow);
  const auto clear = [&](auto... columns) { (workflow.set_value(columns, {}), ...); };
  clear(flow::kOutput, flow::kError, flow::kFinishedAt, flow::kDeadline, flow::kDedupKey, flow::kAttempts,
        flow::kWorker);
  workflows.save(workflow);
  entry::add(workflow);
}

bool is_resumable(const LockedWorkflow& run) {
  const Text state = run.workflow.get(flow::kState);
  return state != state::kSucceeded && state != state::kFailed;
}

// Its replay would meet the cancel again, and forgetting that would skip steps that its cleanup has undone.
void refuse_cleaned_up(const Workflow& workflow) {
  if (workflow.get(flow::kState) != state::kCancelled) return;
  const std::optional<int32_t> step_id = find_cancelled_step(workflow.id());
  if (!step_id) return;
  throw Error(
      sqlstate::kWrongState,
      concat("cannot resume workflow ", pg::quoted(workflow.workflow_id()), " after its cleanup"),
      concat("It was told of a graceful cancel at step ", *step_id, "."),
      concat("Use capstan.workflow_rewind from step ", *step_id, ", or from the first step that the cleanup undid."));
}

void require_all(std::span<const Text> workflow_ids, const pg::Vector<LockedWorkflow, 1>& runs) {
  pg::Vector<Text> found;
  for (const LockedWorkflow& run : runs) found.push_back(run.workflow.workflow_id());
  std::ranges::sort(found);
  for (const Text workflow_id : workflow_ids) {
    if (!std::ranges::binary_search(found, workflow_id)) throw_unknown(workflow_id);
  }
}

// Reports each run for which `change` returns true.
void change_each(pg::Vector<LockedWorkflow, 1>& runs, IdVisitor changed, FunctionRef<bool(LockedWorkflow&)> change) {
  for (LockedWorkflow& run : runs) {
    pg::check_interrupts();
    const pg::Scratch scratch;
    if (change(run)) changed(run.workflow.workflow_id());
  }
}

}  // namespace

void Placement::apply_to(Workflow& workflow) const {
  if (queue) workflow.set(flow::kQueue, *queue);
  if (app_version) workflow.set(flow::kAppVersion, app_version);
  if (partition_key) workflow.set(flow::kPartitionKey, partition_key);
}

void cancel_all(std::span<const Text> workflow_ids, Reach reach, bool graceful, IdVisitor changed) {
  pg::Vector<LockedWorkflow, 1> runs = lock_workflows(workflow_ids, EntryLock::exclusive, reach);
  Workflows workflows(pg::Access::write);
  change_each(runs, changed, [&](LockedWorkflow& run) { return cancel(workflows, run, reason::kCancelled, graceful); });
}

void resume_all(std::span<const Text> workflow_ids, const Placement& placement, IdVisitor changed) {
  pg::Vector<LockedWorkflow, 1> runs = lock_workflows(workflow_ids, EntryLock::exclusive);
  require_all(workflow_ids, runs);
  for (const LockedWorkflow& run : runs) refuse_cleaned_up(run.workflow);
  Workflows workflows(pg::Access::write);
  for (LockedWorkflow& run : runs) {
    if (placement.queue && is_resumable(run)) shut_out_senders(workflows, run.workflow);
  }
  change_each(runs, changed, [&](LockedWorkflow& run) {
    if (!is_resumable(run)) return false;
    enqueue_afresh(workflows, run, placement);
    return true;
  });
}

void delete_all(std::span<const Text> workflow_ids, Reach reach, IdVisitor changed) {
  pg::Vector<LockedWorkflow, 1> runs = lock_workflows(workflow_ids, EntryLock::exclusive, reach);
  Workflows workflows(pg::Access::write);
  for (LockedWorkflow& run : runs) shut_out_senders(workflows, run.workflow);
  change_each(runs, changed, [&](LockedWorkflow& run) {
    erase(workflows, run);
    return true;
  });
}

void erase(Workflows& workflows, LockedWorkflow& run) {
  const int64_t id = run.workflow.id();
  if (run.entry) entry::remove(*run.entry, queue::Outcome::purged, run.now);
  stop_watching(run.workflow);
  remove_rows(step::table, step::kPrimaryKey, id);
  remove_rows(open_wait::table, open_wait::kPrimaryKey, id);
  remove_rows(message::table, message::kPrimaryKey, id);
  remove_rows(event::table, event::kPrimaryKey, id);
  remove_rows(stream::table, stream::kPrimaryKey, id);
  report_to_parent(workflows, run.workflow, run.now);
  workflows.remove(run.workflow);
  if (run.workflow.is_active()) announce_settled(run.workflow);
}

void rewind(Text workflow_id, int32_t from_step, const Placement& placement, bool drop_messages) {
  LockedWorkflow run = lock_workflow(workflow_id, EntryLock::exclusive);
  Workflow& workflow = run.workflow;
  if (workflow.is_active()) {
    throw Error(sqlstate::kWrongState,
                concat("cannot rewind workflow ", pg::quoted(workflow_id), " while it is active"), {},
                "Cancel it first, or fork it.");
  }
  Workflows workflows(pg::Access::write);
  shut_out_senders(workflows, workflow);
  remove_rows(step::table, step::kPrimaryKey, workflow.id(),
              [&](const pg::Row& row) { return row.get(step::kStepId) >= from_step; });
  remove_rows(open_wait::table, open_wait::kPrimaryKey, workflow.id(),
              [&](const pg::Row& row) { return row.get(open_wait::kStepId) >= from_step; });
  restore_messages_from(workflow, from_step);
  if (drop_messages) drop_unread_messages(workflow);
  rewind_events(workflow, {workflow, from_step});
  reopen_streams(workflow);
  enqueue_afresh(workflows, run, placement);
}

bool set_delay(Text workflow_id, std::optional<Duration> delay, std::optional<Instant> run_at) {
  for (LockedWorkflow& run : lock_workflows({&workflow_id, 1}, EntryLock::exclusive)) {
    if (!run.entry || status_of(run.workflow, run.entry, run.now) != "delayed") break;
    const Instant start_at = delay ? run.now + *delay : run_at.value_or(run.now);
    refuse_late_start(start_at, run.workflow.pending_deadline(), run.now);
    entry::move(*run.entry, start_at, run.now);
    return true;
  }
  return false;
}

void set_attributes(Text workflow_id, std::optional<Json> attributes, bool merge) {
  LockedWorkflow run = lock_workflow(workflow_id, EntryLock::shared);
  const std::optional<Json> old = run.workflow.get(flow::kAttributes);
  if (merge && old && attributes) {
    attributes = pg::JsonBuilder().open_object().add_members_of(*old).add_members_of(*attributes).close().finish();
    queue::check_metadata("attributes", *attributes);
  }
  run.workflow.set(flow::kAttributes, attributes);
  Workflows(pg::Access::write).save(run.workflow);
}

}  // namespace capstan::workflow
