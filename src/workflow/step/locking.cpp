#include "workflow/step/locking.hpp"

#include <boost/container/set.hpp>

#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/value/text.hpp"
#include "workflow/step/settle.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/reach.hpp"

namespace capstan::workflow {
namespace {

using IdSet = boost::container::set<int64_t, std::less<>, pg::Allocator<int64_t>>;

// Waiting for the next lock could deadlock, so those held must be given up first.
struct OutOfOrder {};

pg::RowLock entry_lock(EntryLock hold) {
  return hold == EntryLock::shared ? pg::RowLock::key_share : pg::RowLock::exclusive;
}

[[noreturn]] void throw_cancelled(const Workflow& workflow) {
  throw Error(sqlstate::kWorkflowCancelled, concat("workflow ", pg::quoted(workflow.workflow_id()),
                                                   workflow.is_active() ? " is past its deadline" : " was cancelled"));
}

[[noreturn]] void throw_refusal(const std::optional<Workflow>& workflow, Instant now) {
  if (workflow && (workflow->get(flow::kState) == state::kCancelled || workflow->has_timed_out(now))) {
    throw_cancelled(*workflow);
  }
  throw Error(sqlstate::kLeaseLost, "lease is no longer valid",
              "It has lapsed, been taken over or been finished, or it never was a workflow's.");
}

pg::Locked lock_into(LockedWorkflow& run, Workflows& workflows, int64_t id, EntryLock hold, pg::Wait wait) {
  if (entry::lock(id, entry_lock(hold), wait, run.entry) == pg::Locked::busy) return pg::Locked::busy;
  const std::optional<Workflow> workflow = workflows.find(id);
  if (!workflow) return pg::Locked::gone;
  run.workflow = *workflow;
  const pg::Locked locked = workflows.lock(run.workflow, pg::RowLock::no_key_update, wait);
  // It was resumed between the two locks.
  if (locked == pg::Locked::yes && !run.entry && run.workflow.is_active()) return pg::Locked::busy;
  return locked;
}

// The children that were being started are found by the next round, once their parents are locked.
pg::Vector<LockedWorkflow, 1> lock_in_rounds(std::span<const Text> workflow_ids, EntryLock hold, Reach reach) {
  Workflows workflows(pg::Access::write);
  IdSet known;
  pg::Vector<Workflow, 1> round;
  const auto include = [&](const Workflow& workflow) {
    if (is_in_reach(workflow) && known.insert(workflow.id()).second) round.push_back(workflow);
  };
  for (const Text workflow_id : workflow_ids) {
    if (const std::optional<Workflow> workflow = workflows.find(workflow_id)) include(*workflow);
  }

  pg::Vector<LockedWorkflow, 1> runs;
  for (int64_t highest = 0; !round.empty();) {
    for (size_t i = 0; reach == Reach::with_descendants && i < round.size(); ++i) {
      workflows.for_each_child(Workflow(round[i]), include);
    }
    pg::Vector<int64_t> ids;
    for (const Workflow& workflow : round) ids.push_back(workflow.id());
    std::ranges::sort(ids);
    round.clear();

    for (const int64_t id : ids) {
      LockedWorkflow run;
      const pg::Locked locked = lock_into(run, workflows, id, hold, id > highest ? pg::Wait::block : pg::Wait::skip);
      if (locked == pg::Locked::busy) throw OutOfOrder{};
      if (locked == pg::Locked::gone || !is_in_reach(run.workflow)) continue;
      highest = std::max(highest, id);
      if (reach == Reach::with_descendants) workflows.for_each_child(run.workflow, include);
      runs.push_back(run);
    }
  }
  return runs;
}

}  // namespace

LockedWorkflow lock_leased(Workflows& workflows, Lease lease, EntryLock hold) {
  // Before the lock, which a stale lease takes too.
  if (!access::reach().is_all() && !if_in_reach(workflows.find_running(lease.id)))
    throw_refusal(std::nullopt, pg::now());
  LockedWorkflow run;
  run.entry = entry::lock(lease, entry_lock(hold));
  const std::optional<Workflow> workflow = if_in_reach(workflows.find_running(lease.id));
  if (!run.entry || !workflow || queue::lease_of(*run.entry) != lease) throw_refusal(workflow, pg::now());

  run.workflow = *workflow;
  workflows.lock(run.workflow, pg::RowLock::no_key_update, pg::Wait::block);
  run.now = pg::now();
  // Heartbeats went on while this waited for the row.
  if (!queue::is_leased(*run.entry, run.now)) run.entry = entry::find(lease.id);
  if (!run.entry || !queue::is_leased(*run.entry, run.now) || run.workflow.has_timed_out(run.now)) {
    throw_refusal(run.workflow, run.now);
  }
  if (run.workflow.is_overdue(run.now)) enforce_deadline(workflows, run);
  return run;
}

std::optional<LockedWorkflow> try_lock_workflow(Workflows& workflows, int64_t id, pg::Wait wait) {
  LockedWorkflow run;
  if (lock_into(run, workflows, id, EntryLock::exclusive, wait) != pg::Locked::yes) return std::nullopt;
  run.now = pg::now();
  return run;
}

pg::Vector<LockedWorkflow, 1> lock_workflows(std::span<const Text> workflow_ids, EntryLock hold, Reach reach) {
  pg::Vector<LockedWorkflow, 1> runs;
  for (;;) {
    try {
      pg::in_subtransaction([&] { runs = lock_in_rounds(workflow_ids, hold, reach); });
      break;
    } catch (const OutOfOrder&) {
      pg::check_interrupts();
    }
  }
  std::ranges::sort(runs, {}, [](const LockedWorkflow& run) { return run.workflow.id(); });
  const Instant now = pg::now();
  for (LockedWorkflow& run : runs) run.now = now;
  return runs;
}

LockedWorkflow lock_workflow(Text workflow_id, EntryLock hold) {
  const pg::Vector<LockedWorkflow, 1> runs = lock_workflows({&workflow_id, 1}, hold);
  if (runs.empty()) throw_unknown(workflow_id);
  return runs.front();
}

void shut_out_senders(Workflows& workflows, Workflow& workflow) {
  workflows.lock(workflow, pg::RowLock::exclusive, pg::Wait::block);
}

void for_each_descendant(Workflows& workflows, const Workflow& root,
                         FunctionRef<void(const Workflow&, int32_t depth)> visit) {
  pg::Vector<Workflow, 1> generation{root};
  for (int32_t depth = 1; !generation.empty(); ++depth) {
    pg::Vector<Workflow, 1> children;
    for (const Workflow& parent : generation) {
      workflows.for_each_child(parent, [&](const Workflow& child) {
        if (!is_in_reach(child)) return;
        visit(child, depth);
        children.push_back(child);
      });
    }
    generation.swap(children);
  }
}

}  // namespace capstan::workflow
