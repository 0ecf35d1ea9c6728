#include "workflow/publish.hpp"

#include "pg/json.hpp"
#include "pg/json_parts.hpp"
#include "pg/text.hpp"
#include "workflow/signals.hpp"

namespace capstan::workflow {
namespace {

// Marks what a fork inherits from rounds before its source's current one, which no cut can remove.
constexpr int32_t kEarlierRound = -1;

struct Cut {
  int32_t round;
  int32_t step_id;

  [[nodiscard]] bool keeps(int32_t written_round, int32_t written_step) const {
    return written_round != round || written_step < step_id;
  }
};

struct StreamEnd {
  int64_t offset = 0;
  bool is_closed = false;
};

StreamEnd end_of(pg::OpenTable& entries, const Workflow& workflow, Text key) {
  const auto last = find_last(entries, stream::kPrimaryKey, {workflow.value(flow::kId), pg::to_value(key)});
  if (!last) return {};
  const bool is_closed = !last->has(stream::kValue);
  return {last->get(stream::kStreamOffset) + (is_closed ? 0 : 1), is_closed};
}

void append(pg::OpenTable& entries, Step& step, Text key, int64_t offset, std::optional<Json> value) {
  pg::Row row;
  row.set(stream::kWorkflow, step.workflow().id());
  row.set(stream::kStreamOffset, offset);
  row.set(stream::kWrittenAt, step.now());
  row.set(stream::kRound, step.workflow().get(flow::kRound));
  row.set(stream::kStepId, step.step_id());
  row.set(stream::kKey, key);
  row.set(stream::kValue, value);
  entries.insert(row);
  shmem::wake_at_commit(stream_signal(step.workflow().workflow_id(), key));
}

void copy_events(const Workflow& source, Cut cut, const Workflow& fork) {
  pg::OpenTable events(event::table, pg::Access::write);
  Text previous_key;
  events.scan(event::kPrimaryKey, {.equal = {source.value(flow::kId)}}, [&](pg::Row& row) {
    if (!cut.keeps(row.get(event::kRound), row.get(event::kStepId))) return true;
    row.set(event::kWorkflow, fork.id());
    row.set(event::kRound, row.get(event::kRound) == cut.round ? 0 : kEarlierRound);
    events.insert(row);
    const Text key = row.get(event::kKey);
    if (std::exchange(previous_key, key) != key) announce(event_signal(fork.workflow_id(), key));
    return true;
  });
}

void copy_streams(const Workflow& source, Cut cut, const Workflow& fork) {
  pg::OpenTable entries(stream::table, pg::Access::write);
  Text key;
  int64_t offset = 0;
  entries.scan(stream::kPrimaryKey, {.equal = {source.value(flow::kId)}}, [&](pg::Row& row) {
    if (!cut.keeps(row.get(stream::kRound), row.get(stream::kStepId))) return true;
    if (row.get(stream::kKey) != key) {
      key = row.get(stream::kKey);
      offset = 0;
      shmem::wake_at_commit(stream_signal(fork.workflow_id(), key));
    }
    row.set(stream::kWorkflow, fork.id());
    // Parallel steps interleave their entries, so the cut can leave gaps.
    row.set(stream::kStreamOffset, offset++);
    row.set(stream::kRound, row.get(stream::kRound) == cut.round ? 0 : kEarlierRound);
    entries.insert(row);
    return true;
  });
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

int64_t write_stream(StepRef at, Text key, Json value, bool inside_step) {
  Step step(at);
  if (const auto recorded = inside_step ? std::nullopt : step.replay(builtin::kWriteStream)) {
    const std::optional<Json> offset = recorded->get(step::kOutput);
    if (!offset) step.throw_mismatch("No offset is recorded.");
    return pg::json_integer(*offset);
  }
  pg::OpenTable entries(stream::table, pg::Access::write);
  const StreamEnd end = end_of(entries, step.workflow(), key);
  if (end.is_closed) throw Error(sqlstate::kWrongState, concat("stream ", pg::quoted(key), " is closed"));
  append(entries, step, key, end.offset, value);
  if (!inside_step) step.record_output(builtin::kWriteStream, pg::json_scalar(end.offset));
  return end.offset;
}

void close_stream(StepRef at, Text key) {
  Step step(at);
  if (step.replay(builtin::kCloseStream)) return;
  pg::OpenTable entries(stream::table, pg::Access::write);
  const StreamEnd end = end_of(entries, step.workflow(), key);
  if (!end.is_closed) append(entries, step, key, end.offset, std::nullopt);
  step.record(builtin::kCloseStream);
}

bool read_stream(Text workflow_id, Text key, int64_t from_offset, int32_t max_entries, StreamReader read) {
  // The state is read first: if it had settled then, no entry can follow those read here.
  const std::optional<Workflow> workflow = Workflows(pg::Access::read).find(workflow_id);
  if (!workflow) return false;
  pg::OpenTable entries(stream::table, pg::Access::read);
  int64_t offset = from_offset;
  entries.scan(stream::kPrimaryKey,
               {.equal = {workflow->value(flow::kId), pg::to_value(key)}, .at_least = pg::to_value(from_offset)},
               [&](pg::Row& row) {
                 if (!row.has(stream::kValue) || offset - from_offset >= max_entries) return false;
                 const pg::Scratch scratch;
                 read(offset++, pg::detached(row.get(stream::kValue)));
                 return true;
               });
  const StreamEnd end = end_of(entries, *workflow, key);
  const bool has_ended = offset >= end.offset && (end.is_closed || !workflow->is_active());
  if (has_ended) read(offset, std::nullopt);
  return has_ended || offset > from_offset;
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

void rewind_publications(const Workflow& workflow, int32_t cut) {
  const Cut below{workflow.get(flow::kRound), cut};
  remove_rows(event::table, event::kPrimaryKey, workflow.id(),
              [&](const pg::Row& row) { return !below.keeps(row.get(event::kRound), row.get(event::kStepId)); });
  remove_rows(stream::table, stream::kPrimaryKey, workflow.id(),
              [](const pg::Row& row) { return !row.has(stream::kValue); });
}

void copy_publications(const Workflow& source, int32_t cut, const Workflow& fork) {
  copy_events(source, {source.get(flow::kRound), cut}, fork);
  copy_streams(source, {source.get(flow::kRound), cut}, fork);
}

}  // namespace capstan::workflow
