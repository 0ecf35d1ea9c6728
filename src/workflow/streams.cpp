#include "workflow/streams.hpp"

#include "pg/json.hpp"
#include "pg/json_parts.hpp"
#include "pg/text.hpp"
#include "workflow/signals.hpp"

namespace capstan::workflow {
namespace {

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

}  // namespace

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

void reopen_streams(const Workflow& workflow) {
  remove_rows(stream::table, stream::kPrimaryKey, workflow.id(),
              [](const pg::Row& row) { return !row.has(stream::kValue); });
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
    row.set(stream::kRound, cut.round_in_fork(row.get(stream::kRound)));
    entries.insert(row);
    return true;
  });
}

}  // namespace capstan::workflow
