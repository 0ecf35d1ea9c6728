#include "workflow/messaging/streams.hpp"

#include "pg/value/json.hpp"
#include "pg/value/json_parts.hpp"
#include "pg/value/text.hpp"
#include "queue/store/entry.hpp"
#include "workflow/store/reach.hpp"
#include "workflow/store/signals.hpp"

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

// The first or the last entry that the step has written to the stream.
std::optional<pg::Row> find_written(pg::OpenTable& entries, Step& step, Text key, pg::Direction direction) {
  const Workflow& workflow = step.workflow();
  std::optional<pg::Row> found;
  const auto keep = [&](pg::Row& row) {
    found = row;
    return false;
  };
  entries.scan(stream::kByStep,
               {.equal = {workflow.value(flow::kId), pg::to_value(key), workflow.value(flow::kRound),
                          pg::to_value(step.step_id())}},
               keep, direction);
  return found;
}

bool is_from_this_run(const pg::Row& written, const Step& step) {
  if (written.has(stream::kWriter)) return written.get(stream::kWriter) == queue::lease_of(step.entry()).secret;
  return written.get(stream::kWrittenAt) >= step.entry().get(queue::entry::kClaimedAt);
}

// The row's other columns are the caller's to set.
void append(pg::OpenTable& entries, Step& step, Text key, int64_t offset, pg::Row row = {}) {
  row.set(stream::kWorkflow, step.workflow().id());
  row.set(stream::kStreamOffset, offset);
  row.set(stream::kWrittenAt, step.now());
  row.set(stream::kRound, step.workflow().get(flow::kRound));
  row.set(stream::kStepId, step.step_id());
  row.set(stream::kKey, key);
  row.set(stream::kWriter, queue::lease_of(step.entry()).secret);
  entries.insert(row);
  shmem::wake_at_commit(stream_signal(step.workflow().workflow_id(), key));
}

}  // namespace

int64_t write_stream(StepRef at, const StreamWrite& write) {
  Step step(at);
  if (const auto recorded = write.inside_step ? std::nullopt : step.replay(builtin::kWriteStream)) {
    const std::optional<Json> offset = recorded->get(step::kOutput);
    if (!offset) step.throw_mismatch("No offset is recorded.");
    return pg::json_integer(*offset);
  }
  pg::OpenTable entries(stream::table, pg::Access::write);
  const std::optional<pg::Row> previous = find_written(entries, step, write.key, pg::Direction::backward);
  const bool goes_on = previous && write.write_number != 0 && is_from_this_run(*previous, step);
  const bool is_repeat = goes_on && write.write_number && write.write_number == previous->get(stream::kWriteNumber);
  if (is_repeat) return previous->get(stream::kStreamOffset);

  const StreamEnd end = end_of(entries, step.workflow(), write.key);
  if (end.is_closed) throw Error(sqlstate::kWrongState, concat("stream ", pg::quoted(write.key), " is closed"));
  pg::Row row;
  row.set(stream::kValue, write.value);
  row.set(stream::kWriteNumber, write.write_number);
  if (previous && !goes_on) {
    const pg::Row first = find_written(entries, step, write.key, pg::Direction::forward).value();
    row.set(stream::kReplacesFrom, first.get(stream::kStreamOffset));
  }
  append(entries, step, write.key, end.offset, row);
  if (!write.inside_step) step.record_output(builtin::kWriteStream, pg::json_scalar(end.offset));
  return end.offset;
}

void close_stream(StepRef at, Text key) {
  Step step(at);
  if (step.replay(builtin::kCloseStream)) return;
  pg::OpenTable entries(stream::table, pg::Access::write);
  const StreamEnd end = end_of(entries, step.workflow(), key);
  if (!end.is_closed) append(entries, step, key, end.offset);
  step.record(builtin::kCloseStream);
}

bool read_stream(Text workflow_id, Text key, int64_t from_offset, int32_t max_entries, StreamReader read) {
  // The state is read first: if it had settled then, no entry can follow those read here.
  const std::optional<Workflow> workflow = find_in_reach(workflow_id);
  if (!workflow) return false;
  pg::OpenTable entries(stream::table, pg::Access::read);
  int64_t offset = from_offset;
  entries.scan(stream::kPrimaryKey,
               {.equal = {workflow->value(flow::kId), pg::to_value(key)}, .at_least = pg::to_value(from_offset)},
               [&](pg::Row& row) {
                 if (!row.has(stream::kValue) || offset - from_offset >= max_entries) return false;
                 const pg::Scratch scratch;
                 read({offset++, pg::detached(row.get(stream::kValue)), row.get(stream::kStepId),
                       row.get(stream::kReplacesFrom)});
                 return true;
               });
  const StreamEnd end = end_of(entries, *workflow, key);
  const bool has_ended = offset >= end.offset && (end.is_closed || !workflow->is_active());
  if (has_ended) read({offset});
  return has_ended || offset > from_offset;
}

void reopen_streams(const Workflow& workflow) {
  remove_rows(stream::table, stream::kPrimaryKey, workflow.id(),
              [](const pg::Row& row) { return !row.has(stream::kValue); });
}

void copy_streams(const Workflow& source, Cut cut, const Workflow& fork) {
  pg::OpenTable entries(stream::table, pg::Access::write);
  Text key;
  pg::Vector<int64_t> copied_offsets;
  entries.scan(stream::kPrimaryKey, {.equal = {source.value(flow::kId)}}, [&](pg::Row& row) {
    if (!cut.keeps(row.get(stream::kRound), row.get(stream::kStepId))) return true;
    if (row.get(stream::kKey) != key) {
      key = row.get(stream::kKey);
      copied_offsets.clear();
      shmem::wake_at_commit(stream_signal(fork.workflow_id(), key));
    }
    row.set(stream::kWorkflow, fork.id());
    // Parallel steps interleave their entries, so the cut can leave gaps.
    copied_offsets.push_back(row.get(stream::kStreamOffset));
    row.set(stream::kStreamOffset, std::ssize(copied_offsets) - 1);
    if (const std::optional<int64_t> replaced = row.get(stream::kReplacesFrom)) {
      row.set(stream::kReplacesFrom, std::ranges::lower_bound(copied_offsets, *replaced) - copied_offsets.begin());
    }
    row.set(stream::kRound, cut.round_in_fork(row.get(stream::kRound)));
    entries.insert(row);
    return true;
  });
}

}  // namespace capstan::workflow
