#include "workflow/admin/bulk.hpp"

#include <set>
#include <string>

#include "workflow/step/graceful_cancel.hpp"

namespace capstan::workflow {
namespace {

using queue::BulkStep;
using queue::StepResult;

// Finds the next workflows without locks, then locks them in order and acts on those that still match.
StepResult take_step(const Search& search, Reach reach, const BulkStep& step,
                     FunctionRef<bool(const Workflow&)> is_eligible,
                     FunctionRef<void(std::span<const Text> workflow_ids)> act) {
  std::set<std::string, std::less<>> found;
  std::optional<Text> cursor;
  {
    queue::Walk walk(search.identity(), step.after, step.max_rows);
    walk_workflows(search, walk,
                   [&](const Workflow& workflow, const std::optional<queue::Entry>& /*entry*/, Instant /*now*/) {
                     return is_eligible(workflow) && found.emplace(workflow.workflow_id()).second;
                   });
    cursor = walk.rest();
  }
  if (step.is_dry_run) return {static_cast<int64_t>(found.size()), cursor};

  const pg::Vector<Text> named(found.begin(), found.end());
  pg::Vector<Text> chosen;
  for (const LockedWorkflow& run : lock_workflows({named.data(), named.size()}, EntryLock::exclusive, reach)) {
    const pg::Scratch scratch;
    const auto id = found.find(run.workflow.workflow_id());
    const bool matches =
        id != found.end() && search.matches(run.workflow, run.workflow.is_active() ? run.entry : std::nullopt, run.now);
    if (matches && is_eligible(run.workflow)) chosen.emplace_back(*id);
  }
  act({chosen.data(), chosen.size()});
  return {static_cast<int64_t>(chosen.size()), cursor};
}

constexpr auto kIgnore = [](Text /*workflow_id*/) {};

}  // namespace

StepResult cancel_matching(const Search& search, Reach reach, bool graceful, const BulkStep& step) {
  const auto is_cancellable = [&](const Workflow& workflow) {
    if (!workflow.is_active()) return workflow.get(flow::kState) == state::kDead;
    return !(graceful && workflow.has(flow::kStartedAt) && workflow.has(flow::kCancelReason));
  };
  return take_step(search, reach, step, is_cancellable,
                   [&](std::span<const Text> ids) { cancel_all(ids, reach, graceful, kIgnore); });
}

StepResult resume_matching(const Search& search, const Placement& placement, const BulkStep& step) {
  const auto is_resumable = [](const Workflow& workflow) {
    const Text state = workflow.get(flow::kState);
    if (state == state::kCancelled) return !find_cancelled_step(workflow.id());
    return state == state::kActive || state == state::kDead;
  };
  return take_step(search, Reach::named, step, is_resumable,
                   [&](std::span<const Text> ids) { resume_all(ids, placement, kIgnore); });
}

StepResult delete_matching(const Search& search, Reach reach, const BulkStep& step) {
  return take_step(
      search, reach, step, [](const Workflow& /*workflow*/) { return true; },
      [&](std::span<const Text> ids) { delete_all(ids, reach, kIgnore); });
}

}  // namespace capstan::workflow
