#include "workflow/admin/policy.hpp"

#include "pg/value/text.hpp"
#include "queue/limits/line.hpp"
#include "queue/store/exit.hpp"
#include "workflow/admin/upkeep.hpp"
#include "workflow/step/settle.hpp"
#include "workflow/store/versions.hpp"
#include "workflow/wait/wakes.hpp"

namespace capstan::workflow {
namespace {

using queue::Entry;

void settle_exhausted(const Entry& row, Instant now) {
  Workflows workflows(pg::Access::write);
  LockedWorkflow run{workflows.find(row.get(queue::entry::kId)).value(), std::nullopt, now};
  note_last_attempt(run.workflow, row);
  if (run.workflow.has_timed_out(now)) return enforce_deadline(workflows, run);
  settle(workflows, run, state::kDead, {.error = error_for(reason::kExhausted, run.workflow.get(flow::kError))});
}

class WorkflowPolicy final : public queue::KindPolicy {
 public:
  constexpr WorkflowPolicy()
      : KindPolicy(
            {.name = "workflow",
             .fans_out = false,
             .is_versioned = true,
             .has_own_record = true,
             .how_to_finish = "Use capstan.workflow_complete, capstan.workflow_fail or capstan.workflow_retry."}) {}

  [[nodiscard]] std::string describe(const Entry& row) const override {
    return concat("workflow ", pg::quoted(*row.get(queue::entry::kWorkflowId)));
  }

  // The entry of a dead workflow stays only to hold its line.
  bool try_exhaust(queue::Entries& entries, Entry& row, Text /*error*/, Instant now) const override {
    const bool holds_line = queue::will_hold_line(row, *queue::settings_of(row.get(queue::entry::kQueue)), now);
    if (holds_line) row.set(queue::entry::kHoldsLine, true);
    const queue::Remains remains = holds_line ? queue::Remains::dead : queue::Remains::nothing;
    if (!queue::try_settle(entries, row, queue::Outcome::exhausted, remains, now)) return false;
    // What follows opens the table again, and must find what a batch has leased so far.
    entries.table().flush();
    settle_exhausted(row, now);
    return true;
  }

  [[nodiscard]] bool can_exhaust_at_once(const Entry& /*row*/) const override { return true; }

  // Otherwise it ends as cancelled.
  [[nodiscard]] bool would_stay_dead(const Entry& row, const queue::Settings& /*settings*/,
                                     Instant now) const override {
    const pg::Scratch scratch;
    const std::optional<Workflow> workflow = Workflows(pg::Access::read).find(row.get(queue::entry::kId));
    return workflow && !workflow->has(flow::kCancelReason) && !workflow->has_timed_out(now);
  }

  [[nodiscard]] bool has_record(JobId id) const override { return Workflows(pg::Access::read).find(id).has_value(); }

  [[nodiscard]] shmem::Look prepare_claim(Text queue) const override { return catch_up_before_claim(queue); }
  [[nodiscard]] shmem::Look preview_preparation(Text queue) const override { return peek_wakes(queue); }

  [[nodiscard]] bool is_latest_version(std::optional<Text> app, std::optional<Text> version) const override {
    return workflow::is_latest_version(app, version);
  }
};

constexpr WorkflowPolicy kWorkflowPolicy;

}  // namespace

const queue::KindPolicy& workflow_policy() { return kWorkflowPolicy; }

}  // namespace capstan::workflow
