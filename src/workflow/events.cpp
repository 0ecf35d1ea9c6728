#include "workflow/events.hpp"

#include "pg/json.hpp"
#include "workflow/signals.hpp"

namespace capstan::workflow {

void set_event(StepRef at, Text key, Json value) {
  Step step(at);
  if (step.replay(builtin::kSetEvent)) return;
  pg::Row row;
  row.set(event::kWorkflow, step.workflow().id());
  row.set(event::kOrdinal, next_ordinal());
  row.set(event::kSetAt, step.now());
  row.set(event::kRound, step.workflow().get(flow::kRound));
  row.set(event::kStepId, at.step_id);
  row.set(event::kKey, key);
  row.set(event::kValue, value);
  pg::OpenTable(event::table, pg::Access::write).insert(row);
  step.record(builtin::kSetEvent);
  announce(event_signal(step.workflow().workflow_id(), key));
}

std::optional<Json> current_event(Text workflow_id, Text key) {
  const std::optional<Workflow> workflow = Workflows(pg::Access::read).find(workflow_id);
  if (!workflow) return std::nullopt;
  pg::OpenTable events(event::table, pg::Access::read);
  const auto last = find_last(events, event::kPrimaryKey, {workflow->value(flow::kId), pg::to_value(key)});
  return last ? std::optional(pg::detached(last->get(event::kValue))) : std::nullopt;
}

bool is_event_arriving(Text workflow_id, Text key) {
  Workflows workflows(pg::Access::read);
  pg::OpenTable events(event::table, pg::Access::read);
  bool arriving = false;
  // The workflow itself may be uncommitted too.
  workflows.scan_dirty(flow::kByWorkflowId, {.equal = {pg::to_value(workflow_id)}}, [&](pg::Sighting& owner) {
    events.scan_dirty(event::kPrimaryKey, {.equal = {owner.row.value(flow::kId), pg::to_value(key)}},
                      [&](pg::Sighting& value) {
                        arriving = value.presence == pg::Presence::arriving;
                        return !arriving && value.presence != pg::Presence::present;
                      });
    return !arriving;
  });
  return arriving;
}

void forget_replaced_events(const Workflow& workflow) {
  pg::OpenTable events(event::table, pg::Access::write);
  std::optional<pg::Row> previous;
  events.scan(event::kPrimaryKey, {.equal = {workflow.value(flow::kId)}}, [&](pg::Row& row) {
    if (previous && previous->get(event::kKey) == row.get(event::kKey)) events.remove(*previous);
    previous = row;
    return true;
  });
}

void rewind_events(const Workflow& workflow, Cut cut) {
  remove_rows(event::table, event::kPrimaryKey, workflow.id(),
              [&](const pg::Row& row) { return !cut.keeps(row.get(event::kRound), row.get(event::kStepId)); });
}

void copy_events(const Workflow& source, Cut cut, const Workflow& fork) {
  pg::OpenTable events(event::table, pg::Access::write);
  Text previous_key;
  events.scan(event::kPrimaryKey, {.equal = {source.value(flow::kId)}}, [&](pg::Row& row) {
    if (!cut.keeps(row.get(event::kRound), row.get(event::kStepId))) return true;
    row.set(event::kWorkflow, fork.id());
    row.set(event::kRound, cut.round_in_fork(row.get(event::kRound)));
    events.insert(row);
    const Text key = row.get(event::kKey);
    if (std::exchange(previous_key, key) != key) announce(event_signal(fork.workflow_id(), key));
    return true;
  });
}

}  // namespace capstan::workflow
