#include "workflow/wait/wakes.hpp"

#include <numeric>
#include <random>

#include "pg/catalog/settings.hpp"
#include "shmem/hints/cursor.hpp"
#include "workflow/messaging/events.hpp"
#include "workflow/messaging/messages.hpp"
#include "workflow/step/settle.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/outcomes.hpp"
#include "workflow/store/signals.hpp"
#include "workflow/wait/waits.hpp"

namespace capstan::workflow {
namespace {

// Of several waits, the highest counts.
enum class Outlook {
  asleep,     // nothing can end, and whoever changes that will leave a wake row
  unsure,     // an open transaction may end a wait without having seen the watch
  unwatched,  // a watch is missing
  can_end,
};

enum class Watches { inspect, add };

// A wait for any of this many workflows has one watch for all of the sleeper's children.
constexpr size_t kManyTargets = 16;

// One look at all the registered waits of a workflow. `settled` is the workflow whose end is the reason to look.
class Survey : Pinned {
 public:
  Survey(Workflows& workflows, const Workflow& sleeper, Instant now, Watches watches,
         std::optional<int64_t> settled = std::nullopt)
      : workflows_(workflows), sleeper_(sleeper), watches_(watches), settled_(settled) {
    const pg::Scratch scratch;
    pg::OpenTable waits(open_wait::table, pg::Access::read);
    waits.scan(open_wait::kPrimaryKey, {.equal = {sleeper.value(flow::kId)}}, [&](pg::Row& wait) {
      has_waits_ = true;
      wake_at_ = std::min(wake_at_, wait.get(open_wait::kEndsAt));
      outlook_ = wake_at_ <= now || sleeper.owes_cancel() ? Outlook::can_end : std::max(outlook_, look_at(wait));
      return outlook_ != Outlook::can_end;
    });
  }

  [[nodiscard]] Outlook outlook() const { return outlook_; }
  [[nodiscard]] bool has_waits() const { return has_waits_; }
  [[nodiscard]] Instant wake_at() const { return wake_at_; }

 private:
  Outlook look_at(const pg::Row& wait) {
    const Text name = wait.get(open_wait::kStepName);
    const Text subject = wait.get(open_wait::kSubject);
    if (name == builtin::kSleep) return Outlook::asleep;
    if (name == builtin::kRecv) return look_for_message(subject);

    const pg::Vector<Text> target_ids = wait.get(open_wait::kTargetIds);
    if (name == builtin::kAwaitEvent) {
      const Text target = target_ids.at(0);
      return watch(
          event_signal(target, subject), [&] { return is_event_arriving(target, subject); },
          [&] { return current_event(target, subject).has_value(); });
    }
    const pg::Vector<int64_t> targets = wait.get(open_wait::kTargets);
    return wait.get(open_wait::kAnyTarget) ? look_at_any(targets, target_ids) : look_at_all(targets, target_ids);
  }

  // A sender that goes on to claim resolves its own wake row, and so may commit its message without one.
  Outlook look_for_message(Text topic) {
    if (!may_have_message(sleeper_, topic)) return Outlook::asleep;
    return has_message(sleeper_, topic) ? Outlook::can_end : Outlook::unsure;
  }

  Outlook look_at_any(const pg::Vector<int64_t>& targets, const pg::Vector<Text>& target_ids) {
    // Every target has been watched since the suspension, so each of the others leaves a wake row of its own.
    if (settled_) return std::ranges::find(targets, *settled_) == targets.end() ? Outlook::asleep : look_at_settled();

    const bool watches_children = targets.size() >= kManyTargets && watch_children();
    Outlook best = Outlook::asleep;
    for (size_t i = 0; i < targets.size() && best != Outlook::can_end; ++i) {
      if (watches_children && is_quiet_child(targets[i])) continue;
      best = std::max(best, watch_workflow(targets[i], target_ids[i]));
    }
    return best;
  }

  Outlook look_at_settled() {
    const bool is_unsure = workflows_.is_changing(settled_.value());
    if (has_settled(workflows_, settled_.value())) return Outlook::can_end;
    return is_unsure ? Outlook::unsure : Outlook::asleep;
  }

  // Returns whether the watch is there.
  bool watch_children() {
    const Signal signal = children_signal(sleeper_.id());
    if (is_watching(sleeper_, signal)) return true;
    if (watches_ == Watches::add) add_watch(sleeper_, signal);
    return watches_ == Watches::add;
  }

  // It is active and nobody is writing its row, so whoever settles it will find the watch on the children.
  bool is_quiet_child(int64_t id) {
    const pg::Scratch scratch;
    bool is_quiet = false;
    workflows_.scan_dirty(flow::kById, {.equal = {pg::to_value(id)}}, [&](pg::Sighting& target) {
      is_quiet = target.presence == pg::Presence::present && target.row.get(flow::kParent) == sleeper_.id() &&
                 Workflow(target.row).is_active();
      return false;
    });
    return is_quiet;
  }

  // One unsettled target is enough to watch. Taken in shuffled order, it is replaced only about log n times,
  // in whichever order they finish.
  Outlook look_at_all(const pg::Vector<int64_t>& targets, const pg::Vector<Text>& target_ids) {
    pg::Vector<size_t> order(targets.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::minstd_rand(sleeper_.id()));
    for (const size_t i : order) {
      if (has_settled(workflows_, targets[i])) continue;
      const Outlook outlook = watch_workflow(targets[i], target_ids[i]);
      if (outlook != Outlook::can_end) return outlook;
    }
    return Outlook::can_end;
  }

  Outlook watch_workflow(int64_t id, Text workflow_id) {
    return watch(
        settled_signal(workflow_id), [&] { return workflows_.is_changing(id); },
        [&] { return has_settled(workflows_, id); });
  }

  // The order matters: the watch, then what is uncommitted, then what is committed.
  Outlook watch(Signal signal, FunctionRef<bool()> is_under_way, FunctionRef<bool()> has_happened) {
    const pg::Scratch scratch;
    const bool is_watched = is_watching(sleeper_, signal);
    if (!is_watched && watches_ == Watches::inspect) return has_happened() ? Outlook::can_end : Outlook::unwatched;
    if (!is_watched) add_watch(sleeper_, signal);
    const bool is_unsure = is_under_way();
    if (has_happened()) return Outlook::can_end;
    return is_unsure ? Outlook::unsure : Outlook::asleep;
  }

  Workflows& workflows_;
  const Workflow& sleeper_;
  Watches watches_;
  std::optional<int64_t> settled_;
  Outlook outlook_ = Outlook::asleep;
  Instant wake_at_ = Instant::infinity();
  bool has_waits_ = false;
};

// Takes no lock. A workflow that is not suspended needs no waking, since suspend marks its row before it looks.
Outlook inspect(Workflows& workflows, const pg::Row& wake, Instant now) {
  const int64_t id = wake.get(wake::kWorkflow);
  if (workflows.is_changing(id)) return Outlook::unsure;
  const std::optional<Workflow> workflow = workflows.find(id);
  if (!workflow || !workflow->get(flow::kSuspended)) return Outlook::asleep;
  return Survey(workflows, *workflow, now, Watches::inspect, wake.get(wake::kSettled)).outlook();
}

Outlook resolve(Workflows& workflows, const pg::Row& wake, Instant now, Upkeep& upkeep) {
  const Outlook seen = inspect(workflows, wake, now);
  if (seen <= Outlook::unsure) return seen;
  std::optional<LockedWorkflow> run = try_lock_workflow(workflows, wake.get(wake::kWorkflow));
  if (!run) return Outlook::unsure;
  upkeep.has_written = true;
  if (!run->workflow.get(flow::kSuspended)) return Outlook::asleep;
  const Outlook outlook = Survey(workflows, run->workflow, run->now, Watches::add, wake.get(wake::kSettled)).outlook();
  if (outlook == Outlook::can_end) {
    rouse(workflows, *run);
    ++upkeep.workflows;
  }
  return outlook;
}

// The transaction in the way will wake nobody. Most end at once, and the others are asked less and less often.
Duration patience_for(const pg::Row& wake) {
  const Duration age = pg::real_now() - wake.get(wake::kPlace).value().position.at;
  return std::clamp(Duration{age.micros / 4}, Duration::milliseconds(1), Duration::milliseconds(250));
}

}  // namespace

Upkeep& Upkeep::operator+=(const Upkeep& other) {
  workflows += other.workflows;
  has_written = has_written || other.has_written;
  next_due = std::min(next_due, other.next_due);
  return *this;
}

bool suspend(Lease lease) {
  Workflows workflows(pg::Access::write);
  LockedWorkflow run = lock_leased(workflows, lease, EntryLock::exclusive);
  Workflow& workflow = run.workflow;
  workflow.set(flow::kSuspended, true);
  workflows.save(workflow);

  const Survey survey(workflows, workflow, run.now, Watches::add);
  if (!survey.has_waits()) {
    throw Error(sqlstate::kWrongState, "workflow has no pending wait", {},
                "Nothing would wake it. Suspend only after a wait has answered pending.");
  }
  if (survey.outlook() == Outlook::can_end) {
    stop_watching(workflow);
    workflows.save(workflow);
    return false;
  }
  if (survey.outlook() == Outlook::unsure) Wakes(pg::Access::write).add(workflow.id(), workflow.get(flow::kQueue));
  const Instant deadline = workflow.get(flow::kGracefulTimeout) ? workflow.pending_deadline() : Instant::infinity();
  entry::put_back(run.entry.value(), workflow, std::min(survey.wake_at(), deadline), run.now);
  return true;
}

Upkeep resolve_wakes(Workflows& workflows, std::optional<Text> queue, int64_t limit, Instant now) {
  Wakes wakes(pg::Access::write);
  Upkeep upkeep;
  shmem::Cursor cursor(wakes, {});
  add_queues(cursor, kWakePlaces, kWakeLane, queue);
  while (const pg::Sighting* found = upkeep.workflows < limit ? cursor.next() : nullptr) {
    const pg::Scratch scratch;
    if (resolve(workflows, found->row, now, upkeep) == Outlook::unsure) {
      upkeep.next_due = std::min(upkeep.next_due, now + patience_for(found->row));
    } else if (wakes.try_remove(found->row)) {
      cursor.took();
      if (found->row.has(wake::kSettled)) drop_reports_if_deleted(workflows, found->row.get(wake::kWorkflow));
      upkeep.has_written = true;
    }
  }
  if (upkeep.workflows >= limit) upkeep.next_due = now;
  return upkeep;
}

shmem::Look peek_wakes(Text queue) {
  const pg::Scratch scratch;
  Wakes wakes(pg::Access::read);
  Workflows workflows(pg::Access::read);
  const Instant now = pg::now();
  shmem::Look look;
  shmem::Cursor cursor(wakes, {});
  add_queues(cursor, kWakePlaces, kWakeLane, queue);
  while (const pg::Sighting* found = look.done ? nullptr : cursor.next()) {
    const Outlook outlook = inspect(workflows, found->row, now);
    look.done = outlook > Outlook::unsure;
    if (outlook == Outlook::unsure) look.next_change = std::min(look.next_change, now + patience_for(found->row));
  }
  return look;
}

}  // namespace capstan::workflow
