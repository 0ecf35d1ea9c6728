// A workflow's row, and the table of them.
#pragma once

#include "queue/store/entry.hpp"
#include "shmem/hints/cursor.hpp"
#include "workflow/store/tables.hpp"

namespace capstan::workflow {

namespace state {
inline constexpr Text kActive = "active";
inline constexpr Text kSucceeded = "succeeded";
inline constexpr Text kFailed = "failed";
inline constexpr Text kCancelled = "cancelled";
inline constexpr Text kDead = "dead";
}  // namespace state

struct Workflow : pg::Row {
  Workflow() = default;
  explicit Workflow(const pg::Row& row) : pg::Row(row) {}

  [[nodiscard]] int64_t id() const { return get(flow::kId); }
  [[nodiscard]] Text workflow_id() const { return get(flow::kWorkflowId); }
  [[nodiscard]] bool is_active() const { return get(flow::kState) == state::kActive; }
  // A dead one is waiting to be resumed, and will then want its children's results.
  [[nodiscard]] bool needs_children() const { return is_active() || get(flow::kState) == state::kDead; }

  // The deadline that has yet to take effect, or infinity.
  [[nodiscard]] Instant pending_deadline() const;
  [[nodiscard]] bool is_overdue(Instant now) const;
  // It is past a deadline that allows no compensation.
  [[nodiscard]] bool has_timed_out(Instant now) const;
  // A graceful cancel that the run has not been told of yet.
  [[nodiscard]] bool owes_cancel() const { return has(flow::kCancelReason) && !get(flow::kCancelDelivered); }
};

// A workflow that this transaction has locked.
struct LockedWorkflow {
  Workflow workflow;
  std::optional<queue::Entry> entry;  // none once it has settled, unless it holds its line
  Instant now;                        // read after the locks were granted
};

struct Outcome {
  std::optional<Json> output = std::nullopt;
  std::optional<Json> error = std::nullopt;
};

using IdVisitor = FunctionRef<void(Text workflow_id)>;

inline constexpr shmem::PlaceIndex kWorkflowPlaces{flow::kByPlace, flow::kPlace};
// Active workflows by deadline, in a track for each queue.
inline constexpr Zone kDeadlineZone = 1 | kByPartition;
inline constexpr Lane kDeadlineLane = Lane::of(kDeadlineZone);
Track track_of(Text queue);
// Has the cursor read one queue's track of such a lane, or those of all.
void add_queues(shmem::Cursor& cursor, const shmem::PlaceIndex& index, const Lane& lane, std::optional<Text> queue);
// A queue's settled workflows by finished_at.
Lane settled_lane(Text queue);
// The children that retention has spared for this parent: see admin/retention.hpp.
Lane spared_lane(int64_t parent);

// Parents whose spared children a sweep is to look at. They share the table of wake rows, in a zone of their own.
inline constexpr shmem::PlaceIndex kReviewPlaces{wake::kPrimaryKey, wake::kPlace};
inline constexpr Lane kReviewLane = Lane::of(31);

class Reviews : public shmem::PlacedTable {
 public:
  Reviews() : PlacedTable(wake::table, pg::Access::write, {&kReviewPlaces, 1}) {}

  void add(int64_t parent);
};

class Workflows : public shmem::PlacedTable {
 public:
  explicit Workflows(pg::Access access);

  std::optional<Workflow> find(int64_t id);
  // The same, and cheaper for one that is looked up again and again.
  std::optional<Workflow> find_running(int64_t id);
  std::optional<Workflow> find(Text workflow_id);
  // Raises QC004 for an unknown id.
  Workflow require(Text workflow_id);

  // Returns the workflow that has this workflow_id already, if any, and then adds nothing.
  std::optional<Workflow> add(Workflow& workflow);
  // These two leave a review if they end the workflow's need of spared children.
  void save(Workflow& workflow);
  void remove(const Workflow& workflow);

  // These move a locked child to its parent's spared lane, and back to its queue's settled one.
  void spare(Workflow& child, int64_t parent);
  void bring_back(Workflow& child);
  // Counts what open transactions are writing.
  bool has_spared_children(int64_t parent);

  // Whether another transaction is writing the row, so that what is read now may be about to change.
  bool is_changing(int64_t id);

  void for_each_child(const Workflow& parent, FunctionRef<void(const Workflow&)> visit);
  void for_each_fork(const Workflow& source, FunctionRef<void(const Workflow&)> visit);
  // The child that the parent started at this position since it last continued.
  std::optional<Workflow> find_child(const Workflow& parent, int32_t step_id, Text name,
                                     std::optional<Text> workflow_id);

 private:
  void for_each_offspring(const Workflow& origin, const pg::Index& index, pg::Column<std::optional<int64_t>> link,
                          FunctionRef<void(const Workflow&)> visit);
};

[[noreturn]] void throw_unknown(Text workflow_id);

// A UUID of version 7, which sorts by time.
Text make_workflow_id(Instant now);

}  // namespace capstan::workflow
