// The entry point of attempts.sql.
#include "queue/store/attempts.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/value/json_parts.hpp"
#include "workflow/api/arguments.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/reach.hpp"

namespace capstan::workflow {
namespace {

pg::Vector<queue::Attempt> attempts_of(Workflows& workflows, Workflow workflow) {
  // It may settle between the two reads.
  if (workflow.is_active()) {
    if (const std::optional<queue::Entry> row = entry::find(workflow.id())) return queue::attempts_of(*row, pg::now());
    workflow = workflows.find(workflow.id()).value_or(workflow);
  }
  pg::Vector<queue::Attempt> attempts = queue::read_attempt_log(workflow.get(flow::kAttemptLog));
  if (workflow.get(flow::kState) == state::kSucceeded) {
    attempts.push_back({workflow.get(flow::kAttempts).value_or(1), workflow.get(flow::kWorker),
                        workflow.get(flow::kClaimedAt), workflow.get(flow::kFinishedAt),
                        queue::attempt_outcome::kSucceeded});
  }
  return attempts;
}

}  // namespace

CAPSTAN_FUNCTION(workflow_attempts) {
  Workflows workflows(pg::Access::read);
  const std::optional<Workflow> workflow = if_in_reach(workflows.find(required(call, "workflow_id", check_key)));
  if (!workflow) return;
  for (const queue::Attempt& attempt : attempts_of(workflows, *workflow)) {
    call.add_row(attempt.number, attempt.worker, attempt.started_at, attempt.finished_at, attempt.outcome,
                 attempt.error ? std::optional(pg::parse_json(*attempt.error)) : std::nullopt);
  }
}

}  // namespace capstan::workflow
