#include "workflow/wait/observe.hpp"

#include "pg/catalog/settings.hpp"
#include "pg/value/json.hpp"
#include "workflow/messaging/events.hpp"
#include "workflow/store/reach.hpp"
#include "workflow/store/signals.hpp"
#include "workflow/store/status.hpp"

namespace capstan::workflow {
namespace {

// Keeps nothing that a look allocated.
void wait_until(std::span<const Signal> signals, Duration wait, FunctionRef<bool()> is_done) {
  shmem::wait_until(signals, {}, wait, [&] {
    const pg::Scratch scratch;
    return shmem::Look{.done = is_done()};
  });
}

bool is_settled(Text workflow_id) {
  const pg::Scratch scratch;
  const std::optional<Workflow> workflow = find_in_reach(workflow_id);
  return workflow && !workflow->is_active();
}

void wait_for_any(std::span<const Text> workflow_ids, Duration wait) {
  pg::Vector<Signal> signals;
  for (const Text workflow_id : workflow_ids) signals.push_back(settled_signal(workflow_id));
  wait_until({signals.data(), signals.size()}, wait, [&] { return std::ranges::any_of(workflow_ids, is_settled); });
}

// One after another, so that the work is linear. One that is resumed meanwhile is waited for again.
void wait_for_all(std::span<const Text> workflow_ids, Duration wait) {
  const Instant deadline = pg::real_now() + wait;
  for (bool has_waited = true; std::exchange(has_waited, false);) {
    for (const Text& workflow_id : workflow_ids) {
      if (is_settled(workflow_id)) continue;
      const Duration left = deadline - pg::real_now();
      if (left <= Duration{}) return;
      wait_for_any({&workflow_id, 1}, left);
      has_waited = workflow_ids.size() > 1;
    }
  }
}

}  // namespace

std::optional<Result> result_of(Text workflow_id, Duration wait) {
  if (wait > Duration{}) wait_for_all({&workflow_id, 1}, wait);
  const std::optional<Workflow> workflow = find_in_reach(workflow_id);
  if (!workflow) return std::nullopt;
  if (workflow->is_active()) return Result{current_status(*workflow), {}};
  return Result{workflow->get(flow::kState),
                {pg::detached(workflow->get(flow::kOutput)), pg::detached(workflow->get(flow::kError))}};
}

void wait_for_settled(std::span<const Text> workflow_ids, Quorum quorum, Duration wait, IdVisitor settled) {
  if (wait > Duration{}) (quorum == Quorum::all ? wait_for_all : wait_for_any)(workflow_ids, wait);
  for (const Text workflow_id : workflow_ids) {
    if (is_settled(workflow_id)) settled(workflow_id);
  }
}

std::optional<Json> get_event(Text workflow_id, Text key, Duration wait) {
  const auto look = [&] {
    const std::optional<Workflow> workflow = find_in_reach(workflow_id);
    return workflow ? event_as_of(*workflow, key, Instant::infinity()) : std::nullopt;
  };
  if (wait > Duration{})
    wait_until(std::array{event_signal(workflow_id, key)}, wait, [&] { return look().has_value(); });
  return look();
}

void follow_stream(Text workflow_id, Text key, int64_t from_offset, int32_t max_entries, Duration wait,
                   StreamReader read) {
  wait_until(std::array{stream_signal(workflow_id, key), settled_signal(workflow_id)}, wait,
             [&] { return read_stream(workflow_id, key, from_offset, max_entries, read); });
}

}  // namespace capstan::workflow
