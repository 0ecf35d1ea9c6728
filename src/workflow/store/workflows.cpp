#include "workflow/store/workflows.hpp"

#include <cinttypes>
#include <cstdio>

#include "pg/catalog/settings.hpp"
#include "pg/value/text.hpp"
#include "workflow/store/insert_once.hpp"
#include "workflow/store/locks.hpp"
#include "workflow/store/reach.hpp"

namespace capstan::workflow {
namespace {

constexpr Zone kSettledZone = 2;
constexpr Zone kSparedZone = 3;

std::optional<Place> place_of(const Workflow& workflow) {
  const Text queue = workflow.get(flow::kQueue);
  if (const std::optional<Instant> finished_at = workflow.get(flow::kFinishedAt)) {
    return Place{settled_lane(queue), {}, {*finished_at, workflow.id()}};
  }
  const Instant deadline = workflow.pending_deadline();
  if (deadline == Instant::infinity()) return std::nullopt;
  return Place{kDeadlineLane, track_of(queue), {deadline, workflow.id()}};
}

std::optional<Workflow> as_workflow(const std::optional<pg::Row>& row) {
  return row ? std::optional(Workflow(*row)) : std::nullopt;
}

// Where this session last met each running workflow. Its steps leave the row in place.
struct LastSeen {
  int64_t id = 0;
  pg::Tid tid;
};
LastSeen& last_seen(int64_t id) {
  static std::array<LastSeen, 1024> recent;
  return recent[static_cast<uint64_t>(id) % recent.size()];
}

}  // namespace

Instant Workflow::pending_deadline() const {
  const bool is_spent = !is_active() || (get(flow::kGracefulTimeout) && has(flow::kCancelReason));
  return is_spent ? Instant::infinity() : get(flow::kDeadline).value_or(Instant::infinity());
}

bool Workflow::is_overdue(Instant now) const {
  const Instant deadline = pending_deadline();
  return deadline != Instant::infinity() && deadline <= now;
}

bool Workflow::has_timed_out(Instant now) const {
  return is_overdue(now) && !(get(flow::kGracefulTimeout) && has(flow::kStartedAt));
}

Track track_of(Text queue) { return {.partition = pg::hash_name(queue)}; }

void add_queues(shmem::Cursor& cursor, const shmem::PlaceIndex& index, const Lane& lane, std::optional<Text> queue) {
  if (queue) {
    cursor.add_track(index, lane, track_of(*queue));
  } else {
    cursor.add_lane(index, lane);
  }
}

Lane settled_lane(Text queue) { return Lane::of(kSettledZone, pg::hash_name(queue)); }

Lane spared_lane(int64_t parent) { return Lane::of(kSparedZone, static_cast<uint64_t>(parent)); }

void Reviews::add(int64_t parent) {
  pg::Row row;
  row.set(wake::kWorkflow, parent);
  row.set(wake::kPlace, Place{kReviewLane, {}, {pg::real_now(), next_ordinal()}});
  insert(row);
}

Workflows::Workflows(pg::Access access) : PlacedTable(flow::table, access, {&kWorkflowPlaces, 1}) {}

std::optional<Workflow> Workflows::find(int64_t id) {
  return as_workflow(PlacedTable::find(flow::kById, {pg::to_value(id)}));
}

std::optional<Workflow> Workflows::find_running(int64_t id) {
  if (const LastSeen last = last_seen(id); last.id == id && last.tid.offset != 0 && contains(last.tid)) {
    const pg::Sighting there = inspect(last.tid);
    if (there.presence == pg::Presence::present && there.row.get(flow::kId) == id) return Workflow(there.row);
  }
  std::optional<Workflow> found = find(id);
  if (found) last_seen(id) = {id, found->tid()};
  return found;
}

std::optional<Workflow> Workflows::find(Text workflow_id) {
  return as_workflow(PlacedTable::find(flow::kPrimaryKey, {pg::to_value(workflow_id)}));
}

Workflow Workflows::require(Text workflow_id) {
  const std::optional<Workflow> workflow = if_in_reach(find(workflow_id));
  if (!workflow) throw_unknown(workflow_id);
  return *workflow;
}

std::optional<Workflow> Workflows::add(Workflow& workflow) {
  workflow.set(flow::kPlace, place_of(workflow));
  return as_workflow(insert_once<PlacedTable>(*this, workflow, flow::kPrimaryKey, {workflow.value(flow::kWorkflowId)},
                                              workflow_id_lock(workflow.workflow_id())));
}

void Workflows::save(Workflow& workflow) {
  workflow.set(flow::kPlace, place_of(workflow));
  update(workflow);
  if (!workflow.needs_children() && has_spared_children(workflow.id())) Reviews().add(workflow.id());
}

void Workflows::remove(const Workflow& workflow) {
  PlacedTable::remove(workflow);
  if (workflow.needs_children() && has_spared_children(workflow.id())) Reviews().add(workflow.id());
}

void Workflows::spare(Workflow& child, int64_t parent) {
  child.set(flow::kPlace, Place{spared_lane(parent), {}, place_of(child).value().position});
  update(child);
}

void Workflows::bring_back(Workflow& child) {
  child.set(flow::kPlace, place_of(child));
  update(child);
}

bool Workflows::has_spared_children(int64_t parent) {
  const Lane lane = spared_lane(parent);
  bool has_any = false;
  scan_dirty(flow::kByPlace,
             {.at_least = pg::to_value(PlaceKey::before(lane).bytes()),
              .at_most = pg::to_value(PlaceKey::after(lane).bytes())},
             [&](pg::Sighting& /*child*/) {
               has_any = true;
               return false;
             });
  return has_any;
}

bool Workflows::is_changing(int64_t id) {
  bool changing = false;
  scan_dirty(flow::kById, {.equal = {pg::to_value(id)}}, [&](pg::Sighting& sighting) {
    changing = sighting.presence != pg::Presence::present;
    return !changing;
  });
  return changing;
}

void Workflows::for_each_offspring(const Workflow& origin, const pg::Index& index,
                                   pg::Column<std::optional<int64_t>> link, FunctionRef<void(const Workflow&)> visit) {
  scan(index, {.equal = {origin.value(flow::kWorkflowId)}}, [&](pg::Row& row) {
    // The others stem from a deleted workflow that had the same workflow_id.
    if (row.get(link) == origin.id()) visit(Workflow(row));
    return true;
  });
}

void Workflows::for_each_child(const Workflow& parent, FunctionRef<void(const Workflow&)> visit) {
  for_each_offspring(parent, flow::kByParent, flow::kParent, visit);
}

void Workflows::for_each_fork(const Workflow& source, FunctionRef<void(const Workflow&)> visit) {
  for_each_offspring(source, flow::kBySource, flow::kForkSource, visit);
}

std::optional<Workflow> Workflows::find_child(const Workflow& parent, int32_t step_id, Text name,
                                              std::optional<Text> workflow_id) {
  std::optional<Workflow> child;
  scan(flow::kByParent, {.equal = {parent.value(flow::kWorkflowId), parent.value(flow::kRound), pg::to_value(step_id)}},
       [&](pg::Row& row) {
         const bool has_id = !workflow_id || row.get(flow::kWorkflowId) == workflow_id;
         if (has_id && row.get(flow::kParent) == parent.id() && row.get(flow::kName) == name) child.emplace(row);
         return !child;
       });
  return child;
}

void throw_unknown(Text workflow_id) {
  throw Error(sqlstate::kNotFound, concat("workflow ", pg::quoted(workflow_id), " does not exist"));
}

Text make_workflow_id(Instant now) {
  constexpr int64_t kUnixMicrosAt2000 = 946684800000000;
  const uint64_t micros = static_cast<uint64_t>(now.micros) + kUnixMicrosAt2000;
  const uint64_t millis = micros / 1000;
  // RFC 9562 lets the twelve bits after the version refine the time.
  const uint64_t fraction = micros % 1000 * 4096 / 1000;
  const uint64_t random = pg::random_word();
  std::array<char, 37> text{};
  const int length =
      std::snprintf(text.data(), text.size(), "%08" PRIx64 "-%04" PRIx64 "-7%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
                    millis >> 16U & 0xffffffffU, millis & 0xffffU, fraction & 0xfffU, random >> 50U | 0x8000U,
                    random & 0xffffffffffffU);
  return pg::copy_text({text.data(), static_cast<size_t>(length)});
}

}  // namespace capstan::workflow
