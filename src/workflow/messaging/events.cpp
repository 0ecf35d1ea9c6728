#include "workflow/messaging/events.hpp"

#include "pg/call/statement.hpp"
#include "pg/value/json.hpp"
#include "workflow/store/signals.hpp"

namespace capstan::workflow {
namespace {

// The deadlines of the open waits for any of its events.
pg::Vector<Instant> deadlines_of_waiters(const Workflow& workflow) {
  static pg::Statement deadlines(R"(
      SELECT ends_at FROM capstan.workflow_open_wait
      WHERE step_name = 'capstan.await_event' AND ends_at < 'infinity' AND target_ids[1] COLLATE "C" = $1
      ORDER BY ends_at)");
  pg::Vector<Instant> instants;
  for (const pg::Record& row : deadlines.run(workflow.workflow_id())) instants.push_back(row.get<Instant>(0));
  return instants;
}

}  // namespace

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
  return workflow ? event_as_of(*workflow, key, Instant::infinity()) : std::nullopt;
}

std::optional<Json> event_as_of(const Workflow& workflow, Text key, Instant instant) {
  pg::OpenTable events(event::table, pg::Access::read);
  std::optional<Json> value;
  const auto look = [&](pg::Row& row) {
    if (row.get(event::kSetAt) <= instant) value = pg::detached(row.get(event::kValue));
    return !value;
  };
  events.scan(event::kPrimaryKey, {.equal = {workflow.value(flow::kId), pg::to_value(key)}}, look,
              pg::Direction::backward);
  return value;
}

bool is_event_arriving(Text workflow_id, Text key) {
  Workflows workflows(pg::Access::read);
  pg::OpenTable events(event::table, pg::Access::read);
  bool arriving = false;
  // The workflow itself may be uncommitted too.
  workflows.scan_dirty(flow::kPrimaryKey, {.equal = {pg::to_value(workflow_id)}}, [&](pg::Sighting& owner) {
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
  std::optional<pg::Vector<Instant>> deadlines;
  const auto answers_a_wait = [&](const pg::Row& replaced, const pg::Row& successor) {
    if (!deadlines) deadlines = deadlines_of_waiters(workflow);
    const auto next = std::ranges::lower_bound(*deadlines, replaced.get(event::kSetAt));
    return next != deadlines->end() && *next < successor.get(event::kSetAt);
  };
  std::optional<pg::Row> previous;
  events.scan(event::kPrimaryKey, {.equal = {workflow.value(flow::kId)}}, [&](pg::Row& row) {
    const bool is_replaced = previous && previous->get(event::kKey) == row.get(event::kKey);
    if (is_replaced && !answers_a_wait(*previous, row)) events.remove(*previous);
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
