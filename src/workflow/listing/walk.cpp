// Which index a search reads.
//
// A settled workflow's status is stored, and indexed with each column that a filter may name. An active one's depends
// on its entry and the clock, so those are found through the entries, unless the filter leaves only a few.
#include <algorithm>
#include <array>
#include <vector>

#include "pg/call/statement.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/value/json_parts.hpp"
#include "queue/listing/sources.hpp"
#include "workflow/listing/search.hpp"

namespace capstan::workflow {
namespace {

using queue::Entry;
using queue::Part;
using queue::Rank;
using queue::Ranked;

constexpr size_t kFew = 250;
constexpr std::array kSettledStates = {state::kSucceeded, state::kFailed, state::kCancelled, state::kDead};

// Active workflows newest first, then the others last finished first.
constexpr int64_t kActivePart = 0;
constexpr int64_t kSettledPart = 1;

Rank rank_of(const pg::Row& workflow) {
  const std::optional<Instant> finished_at = workflow.get(flow::kFinishedAt);
  return {.part = finished_at ? kSettledPart : kActivePart,
          .time = finished_at ? ~finished_at->micros : 0,
          .id = ~workflow.get(flow::kId)};
}

// An index on state, finished_at and id, with perhaps a column before them.
struct Route {
  const pg::Index* index = &flow::kByFinish;
  std::optional<Text> lead = {};
};

// The columns that tend to select the fewest come first.
Route route_for(const queue::Filter& filter) {
  if (filter.parent_id) return {&flow::kByParentAndFinish, filter.parent_id};
  if (filter.schedule) return {&flow::kBySchedule, filter.schedule};
  if (filter.name) return {&flow::kByName, filter.name};
  if (filter.app_version) return {&flow::kByVersion, filter.app_version};
  if (filter.queue) return {&flow::kByQueue, filter.queue};
  return {};
}

class Walker : Pinned {
 public:
  Walker(const Search& search, queue::Walk& walk, Take take) : search_(search), walk_(walk), take_(take) {}

  void walk_by_state() {
    const Text status = search_.status;
    const std::optional<pg::Vector<int64_t>> few = few_with_attributes();
    const auto take = [&](const pg::Row& row) {
      const Workflow workflow(row);
      return offer(workflow, workflow.is_active() ? find_entry(workflow.id()) : std::nullopt);
    };
    if (few) {
      const auto offer_each = [&](queue::Offer offer) {
        for (const int64_t id : *few) {
          if (std::optional<Workflow> workflow = find_workflow(id)) offer(rank_of(*workflow), *workflow);
        }
      };
      return walk_.merge({queue::sorted_source(offer_each)}, take);
    }
    if ((status == "all" || status == "active") && !search_.filter.finished.is_given && walk_.reaches(kActivePart))
      walk_.merge({active()}, take);
    queue::Sources sources;
    for (const Text state : kSettledStates) {
      if (status == "all" || status == "settled" || status == state) sources.push_back(settled(state));
    }
    walk_.merge(std::move(sources), take);
  }

  void walk_by_entry() {
    queue::EntrySources sources(entries_, walk_);
    const auto take = [&](const pg::Row& row) {
      const std::optional<Workflow> workflow = find_workflow(row.get(queue::entry::kId));
      return workflow && offer(*workflow, Entry(row));
    };
    const std::optional<Text> queue = search_.filter.queue;
    const std::optional<queue::QueueGroup> group = queue ? std::optional(queue::queue_group_of(*queue)) : std::nullopt;
    const bool is_running = search_.status == "running";
    const bool is_enqueued = search_.status == "enqueued";
    Part part = is_running ? Part::leased : is_enqueued ? Part::due : Part::later;
    // The latest row tells how an earlier call sorted them.
    if (walk_.part() == number_of(Part::by_priority)) part = Part::by_priority;
    const queue::Period run_at =
        is_enqueued ? search_.filter.run.through(walk_.began()) : search_.filter.run.from(now_ + kMicrosecond);

    if (const std::optional<pg::Vector<int64_t>> few = few_active()) {
      const auto offer_each = [&](queue::Offer offer) {
        for (const int64_t id : *few) {
          std::optional<Entry> entry = find_entry(id);
          if (entry && (is_running || run_at.admits(entry->get(queue::entry::kRunAt))))
            offer(queue::rank_of(*entry, part), *entry);
        }
      };
      return walk_.merge({queue::sorted_source(offer_each)}, take);
    }

    queue::Sources merged;
    if (!is_running) {
      sources.find_tracks(pending_lanes(group));
      if (sources.is_crowded()) part = Part::by_priority;
      merged = sources.pending(part, run_at);
    }
    // One whose lease has lapsed counts as enqueued.
    if (is_running || is_enqueued) {
      merged.push_back(sources.leased(group, part, [&](const Entry& row) {
        return queue::kind_of(row) == queue::Kind::workflow && queue::is_leased(row, now_) == is_running;
      }));
    }
    walk_.merge(std::move(merged), take);
  }

 private:
  bool offer(const Workflow& workflow, const std::optional<Entry>& entry) {
    if (search_.matches(workflow, entry, now_) && take_(workflow, entry, now_)) return true;
    walk_.spend(queue::cost_of_containment(search_.filter.payload, workflow.get(flow::kInput)));
    return false;
  }

  std::optional<pg::Row> find(shmem::PlacedTable& table, const pg::Index& index, int64_t id) const {
    std::optional<pg::Row> found;
    table.scan(index, {.equal = {pg::to_value(id)}, .as_of = walk_.moment()}, [&](pg::Row& row) {
      found = row;
      return false;
    });
    return found;
  }
  std::optional<Workflow> find_workflow(int64_t id) {
    return std::optional<Workflow>(find(workflows_, flow::kById, id));
  }
  std::optional<Entry> find_entry(int64_t id) {
    return std::optional<Entry>(find(entries_.table(), queue::entry::kPrimaryKey, id));
  }

  // Backwards through the rows that have the route's lead and these further values.
  template <class... Values>
  void scan(std::optional<pg::Value> at_least, pg::Value at_most, FunctionRef<bool(pg::Row&)> visit,
            const Values&... equal) {
    const auto scan_for = [&](std::initializer_list<pg::Value> values) {
      workflows_.scan(*route_.index, {values, at_least, at_most, walk_.moment()}, visit, pg::Direction::backward);
    };
    if (route_.lead) return scan_for({pg::to_value(*route_.lead), pg::to_value(equal)...});
    scan_for({pg::to_value(equal)...});
  }

  static auto appender(const Rank& after, size_t count, std::deque<Ranked>& rows) {
    return [&after, count, &rows](pg::Row& row) {
      if (const Rank rank = rank_of(row); rank > after) rows.push_back({rank, row});
      return rows.size() < count;
    };
  }

  queue::Source active() {
    return [this](const Rank& after, size_t count, std::deque<Ranked>& rows) {
      const int64_t last_id = after.part == kActivePart ? ~after.id : INT64_MAX;
      scan({}, pg::to_value(last_id), appender(after, count, rows), state::kActive, pg::Value{});
      return rows.size() >= count;
    };
  }

  queue::Source settled(Text state) {
    return [this, state](const Rank& after, size_t count, std::deque<Ranked>& rows) {
      queue::Period period = search_.filter.finished;
      if (after.part == kSettledPart) {
        const Instant reached{~after.time};
        scan({}, pg::to_value(~after.id), appender(after, count, rows), state, reached);
        period = period.through(reached - kMicrosecond);
      }
      if (rows.size() < count)
        scan(pg::to_value(period.first), pg::to_value(period.last), appender(after, count, rows), state);
      return rows.size() >= count;
    };
  }

  [[nodiscard]] std::optional<pg::Vector<int64_t>> few_with_attributes() const {
    static pg::Statement find("SELECT id FROM capstan.workflow WHERE attributes @> $1 LIMIT $2");
    if (!search_.filter.attributes) return std::nullopt;
    const pg::Records found = find.run(*search_.filter.attributes, static_cast<int64_t>(kFew + 1));
    if (found.size() > kFew) return std::nullopt;
    pg::Vector<int64_t> ids;
    for (const pg::Record& row : found) ids.push_back(row.get<int64_t>(0));
    return ids;
  }

  std::optional<pg::Vector<int64_t>> few_active() {
    if (auto few = few_with_attributes()) return few;
    if (!route_.lead || route_.index == &flow::kByQueue) return std::nullopt;
    pg::Vector<int64_t> ids;
    const auto append = [&](pg::Row& row) {
      ids.push_back(row.get(flow::kId));
      row.discard();
      return ids.size() <= kFew;
    };
    scan({}, pg::to_value(int64_t{INT64_MAX}), append, state::kActive, pg::Value{});
    return ids.size() <= kFew ? std::optional(ids) : std::nullopt;
  }

  [[nodiscard]] std::vector<Lane> pending_lanes(std::optional<queue::QueueGroup> group) const {
    const std::optional<Text> version = search_.filter.app_version;
    std::vector<Lane> lanes;
    for (const auto order : {queue::PendingOrder::unkeyed, queue::PendingOrder::keyed}) {
      const Lane lane = queue::pending_lane(order, queue::Kind::workflow, group.value_or(queue::QueueGroup{}),
                                            queue::hash_of(version));
      lanes.push_back(!group ? Lane::of(lane.zone) : version ? lane : queue::section_of(lane.zone, *group));
    }
    return lanes;
  }

  const Search& search_;
  queue::Walk& walk_;
  Take take_;
  Route route_ = route_for(search_.filter);
  Instant now_ = pg::now();
  queue::Entries entries_{pg::Access::read};
  Workflows workflows_{pg::Access::read};
};

}  // namespace

void walk_workflows(const Search& search, queue::Walk& walk, Take take) {
  constexpr std::array<Text, 4> kByEntry = {"delayed", "enqueued", "running", "suspended"};
  Walker walker(search, walk, take);
  if (std::ranges::count(kByEntry, search.status) > 0) return walker.walk_by_entry();
  walker.walk_by_state();
}

}  // namespace capstan::workflow
