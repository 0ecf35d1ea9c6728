#include "workflow/run/start.hpp"

#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/value/text.hpp"
#include "queue/store/ids.hpp"
#include "shmem/stats/counters.hpp"
#include "workflow/step/history.hpp"
#include "workflow/step/settle.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/reach.hpp"

namespace capstan::workflow {
namespace {

using Admitted = queue::Admission::Outcome;

void inherit(Workflow& child, Step& step) {
  const Workflow& parent = step.workflow();
  child.set(flow::kParentId, parent.workflow_id());
  child.set(flow::kParent, parent.id());
  child.set(flow::kParentRound, parent.get(flow::kRound));
  child.set(flow::kParentStep, step.step_id());
  if (!child.has(flow::kApp)) child.set(flow::kApp, parent.get(flow::kApp));
  // A version means nothing to another app.
  const bool is_same_app = !parent.has(flow::kApp) || child.get(flow::kApp) == parent.get(flow::kApp);
  if (is_same_app && !child.has(flow::kAppVersion)) child.set(flow::kAppVersion, parent.get(flow::kAppVersion));
  if (!child.has(flow::kDeadline) && !child.has(flow::kTimeout) && parent.pending_deadline().finite()) {
    child.set(flow::kDeadline, parent.pending_deadline());
  }
}

bool is_own_retry(const StartRequest& request, const Workflow& existing) {
  return request.request_id && request.request_id == existing.get(flow::kRequestId);
}

// The lease that this same request was given, for as long as it is valid.
std::optional<Claimed> repeat_claim(const StartRequest& request, const Workflow& existing) {
  const std::optional<Lease> lease = existing.get(flow::kFirstLease);
  if (!request.worker || !lease || !is_own_retry(request, existing)) return std::nullopt;
  const std::optional<queue::Entry> leased = entry::find(existing.id());
  if (!leased || !queue::is_valid(*lease, *leased, pg::now())) return std::nullopt;
  return Claimed{existing, *leased, load_history(existing.id()).steps};
}

Started repeat_start(const StartRequest& request, const Workflow& existing) {
  require_in_reach(existing);
  if (existing.get(flow::kName) != request.name) {
    throw_id_in_use(existing.workflow_id(), concat("Its name is ", pg::quoted(existing.get(flow::kName)), "."));
  }
  if (request.if_exists == IfExists::error && !is_own_retry(request, existing)) throw_id_in_use(existing.workflow_id());
  return {existing.workflow_id(), false, repeat_claim(request, existing)};
}

// The latest call decides how the debounced workflow is to run. Its entry is locked, and renewed already.
void renew_holder(Workflows& workflows, int64_t holder_id, const Workflow& draft) {
  Workflow holder = workflows.find(holder_id).value();
  const auto take = [&](auto... columns) { (holder.set_value(columns, draft.value(columns)), ...); };
  take(flow::kInput, flow::kPriority, flow::kTimeout, flow::kDeadline, flow::kGracefulTimeout, flow::kMaxAttempts,
       flow::kPartitionKey, flow::kOrderKey, flow::kApp, flow::kAppVersion);
  if (draft.has(flow::kAttributes)) take(flow::kAttributes);
  if (draft.has(flow::kMetadata)) take(flow::kMetadata);
  workflows.save(holder);
}

// Another workflow has the deduplication key.
Started yield_to_holder(Workflows& workflows, const StartRequest& request, const queue::Admission& admission,
                        const Workflow& draft) {
  if (admission.outcome == Admitted::rewritten) {
    renew_holder(workflows, admission.id, draft);
  } else if (request.debounce || request.on_conflict == OnConflict::error) {
    queue::throw_keys_held(request.queue, {&request.dedup_key.value(), 1}, 1);
  }
  return {admission.row.value().get(queue::entry::kWorkflowId).value()};
}

// A holder that is past its deadline can never run again. Returns whether the key may be free after all.
bool evict_timed_out(Workflows& workflows, int64_t holder_id) {
  const std::optional<Workflow> holder = workflows.find(holder_id);
  if (!holder || !holder->is_active()) return true;
  if (!holder->has_timed_out(pg::now())) return false;
  std::optional<LockedWorkflow> run = try_lock_workflow(workflows, holder_id, pg::Wait::block);
  if (run && run->workflow.has_timed_out(run->now)) enforce_deadline(workflows, *run);
  return true;
}

queue::Admission admit(Workflows& workflows, queue::Entries& entries, const StartRequest& request,
                       const Workflow& workflow, std::optional<Instant> own_deadline) {
  queue::Options options = entry::options_for(workflow);
  options.delay = request.delay;
  options.run_at = request.run_at;
  queue::Producer producer(entries, options);
  const queue::Item item = entry::item_for(workflow);
  for (;;) {
    queue::Admission admission = request.debounce
                                     ? producer.debounce(item, request.debounce->period, request.debounce->max_wait)
                                     : producer.add(item);
    if (admission.outcome != Admitted::held) {
      refuse_late_start(entry::run_at(admission.row.value()), own_deadline, producer.now());
      return admission;
    }
    if (!evict_timed_out(workflows, admission.id)) return admission;
    pg::check_interrupts();
  }
}

bool lease_at_once(queue::Entries& entries, queue::Entry& row, const StartRequest& request, const Workflow& workflow) {
  return queue::claim_new(entries, row,
                          {.queue = request.queue,
                           .kind = queue::Kind::workflow,
                           .worker = request.worker,
                           .app = workflow.get(flow::kApp),
                           .app_version = workflow.get(flow::kAppVersion),
                           .lease_duration = request.lease_duration});
}

// The id is settled before the key, so that a repeat of the key's own holder is no conflict.
Started create(Workflows& workflows, const StartRequest& request, Workflow workflow) {
  const Instant now = workflow.get(flow::kCreatedAt);
  const std::optional<Instant> own_deadline = workflow.get(flow::kDeadline);
  // Most such claims succeed, so the row is written as if this one had.
  const bool is_claiming = request.worker && !workflow.is_overdue(now);
  if (is_claiming) mark_started(workflow, now);
  if (const std::optional<Workflow> existing = workflows.add(workflow)) return repeat_start(request, *existing);

  queue::Entries entries(pg::Access::write);
  queue::Admission admission = admit(workflows, entries, request, workflow, own_deadline);
  if (admission.outcome != Admitted::added) {
    workflows.remove(workflow);
    return yield_to_holder(workflows, request, admission, workflow);
  }
  count_start(workflow);
  if (!is_claiming) return {workflow.workflow_id(), true};

  queue::Entry& row = admission.row.value();
  if (!lease_at_once(entries, row, request, workflow)) {
    workflow.set(flow::kStartedAt, std::nullopt);
    workflow.set(flow::kDeadline, own_deadline);
    workflows.save(workflow);
    return {workflow.workflow_id(), true};
  }
  if (request.request_id) {
    workflow.set(flow::kFirstLease, queue::lease_of(row));
    workflows.save(workflow);
  }
  return {workflow.workflow_id(), true, Claimed{workflow, row, empty_history()}};
}

Started replay_child(Step& step, const StartRequest& request, const pg::Row& recorded) {
  const std::optional<Text> child_id = recorded.get(step::kChildId);
  if (!child_id) step.throw_mismatch("The step recorded there started no child.");
  step.expect_name(recorded.get(step::kRequestedName).value_or(""), request.name);
  if (request.workflow_id && request.workflow_id != child_id &&
      request.workflow_id != recorded.get(step::kRequestedId)) {
    step.expect_name(*child_id, *request.workflow_id);
  }
  const std::optional<Workflow> child = request.worker ? if_in_reach(step.workflows().find(*child_id)) : std::nullopt;
  return {*child_id, false, child ? repeat_claim(request, *child) : std::nullopt};
}

Started start_child(const StartRequest& request, StepRef at) {
  Step step(at);
  if (const std::optional<pg::Row> recorded = step.replay(builtin::kStart))
    return replay_child(step, request, *recorded);

  Started started;
  // It was started from here before a rewind.
  const std::optional<Workflow> earlier =
      step.workflows().find_child(step.workflow(), at.step_id, request.name, request.workflow_id);
  if (earlier) {
    started.workflow_id = earlier->workflow_id();
  } else {
    Workflow child = draft_workflow(request, step.now());
    inherit(child, step);
    child.set(flow::kParentTopic, request.parent_topic);
    started = create(step.workflows(), request, child);
    if (request.parent_topic && !started.is_new) {
      throw Error(
          sqlstate::kWrongState,
          concat("parent_topic needs a new child, and workflow ", pg::quoted(started.workflow_id), " exists already"),
          "It would never report to this parent.", "Wait for it with capstan.workflow_await.");
    }
  }
  pg::Row outcome;
  outcome.set(step::kChildId, started.workflow_id);
  outcome.set(step::kRequestedName, request.name);
  if (request.workflow_id != started.workflow_id) outcome.set(step::kRequestedId, request.workflow_id);
  step.record(builtin::kStart, outcome);
  return started;
}

}  // namespace

Started start(const StartRequest& request) {
  Started started;
  const auto attempt = [&] {
    if (request.parent) {
      started = start_child(request, *request.parent);
    } else {
      Workflows workflows(pg::Access::write);
      started = create(workflows, request, draft_workflow(request, pg::now()));
    }
  };
  // The key's holder may come before the parent, or before the new id, in the lock order.
  if (request.debounce || (request.parent && request.dedup_key)) {
    pg::without_holding(attempt);
  } else {
    attempt();
  }
  return started;
}

Workflow draft_workflow(const StartRequest& request, Instant now) {
  Workflow workflow;
  workflow.set(flow::kId, queue::new_entry_id());
  workflow.set(flow::kCreatedAt, now);
  workflow.set(flow::kRound, 0);
  workflow.set(flow::kPriority, request.priority);
  workflow.set(flow::kMaxAttempts, request.max_attempts);
  workflow.set(flow::kSuspended, false);
  workflow.set(flow::kHasWaited, false);
  workflow.set(flow::kGracefulTimeout, request.graceful_timeout);
  workflow.set(flow::kCancelDelivered, false);
  workflow.set(flow::kWorkflowId, request.workflow_id ? *request.workflow_id : make_workflow_id(now));
  workflow.set(flow::kState, state::kActive);
  workflow.set(flow::kName, request.name);
  workflow.set(flow::kQueue, request.queue);
  workflow.set(flow::kTimeout, request.timeout);
  workflow.set(flow::kDeadline, request.deadline);
  workflow.set(flow::kApp, request.app);
  workflow.set(flow::kAppVersion, request.app_version);
  workflow.set(flow::kPartitionKey, request.partition_key);
  if (request.order_key != request.partition_key) workflow.set(flow::kOrderKey, request.order_key);
  workflow.set(flow::kDedupKey, request.dedup_key);
  workflow.set(flow::kRequestId, request.request_id);
  workflow.set(flow::kSchedule, request.schedule);
  workflow.set(flow::kAttributes, request.attributes);
  workflow.set(flow::kMetadata, request.metadata);
  workflow.set(flow::kInput, request.input);
  return workflow;
}

void count_start(const Workflow& workflow) {
  ++shmem::tally(workflow.get(flow::kQueue), {}, true, workflow.get(flow::kName))[shmem::Counter::enqueued];
}

void refuse_late_start(Instant run_at, std::optional<Instant> deadline, Instant now) {
  if (run_at <= now || !deadline || *deadline == Instant::infinity() || run_at < *deadline) return;
  throw Error(sqlstate::kInvalidValue, "workflow would not start before its deadline", {},
              "Start it sooner, or give it a later deadline. A child that has neither a deadline nor a timeout "
              "inherits its parent's deadline.");
}

void throw_id_in_use(Text workflow_id, const std::string& detail) {
  throw Error(sqlstate::kInUse, concat("workflow ", pg::quoted(workflow_id), " already exists"), detail);
}

}  // namespace capstan::workflow
