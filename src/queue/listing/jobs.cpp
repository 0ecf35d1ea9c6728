#include "queue/listing/jobs.hpp"

#include <algorithm>
#include <vector>

#include "queue/listing/sources.hpp"
#include "queue/store/settings.hpp"

namespace capstan::queue {
namespace {

constexpr size_t kSmallBatch = 1000;

std::vector<QueueGroup> queue_groups_of(const JobSearch& search) {
  const std::shared_ptr<const Settings> settings = settings_of(search.queue);
  if (search.filter.consumer_group) checked_group(search.queue, *settings, search.filter.consumer_group);
  std::vector<QueueGroup> queue_groups;
  for (const std::string& group : settings->job_groups()) {
    if (is_equal(search.filter.consumer_group, group)) queue_groups.push_back(queue_group_of(search.queue, group));
  }
  return queue_groups;
}

void scan_batch(Entries& entries, Text batch, const pg::Moment* moment, FunctionRef<bool(Entry&)> visit) {
  const Lane lane = batch_lane(batch);
  entries.scan(kByBatch.index,
               {.at_least = pg::to_value(PlaceKey::before(lane).bytes()),
                .at_most = pg::to_value(PlaceKey::after(lane).bytes()),
                .as_of = moment},
               visit);
}

// Whether it is cheaper to sort the batch's jobs than to look for them among the queue's.
bool is_small(Entries& entries, Text batch) {
  size_t members = 0;
  scan_batch(entries, batch, nullptr, [&](Entry& row) {
    row.discard();
    return ++members <= kSmallBatch;
  });
  return members <= kSmallBatch;
}

Part part_of(const Entry& row, Instant now) {
  switch (state_of(row)) {
    case State::pending:
      return due_at(row) <= now ? Part::due : Part::later;
    case State::processing:
      return Part::leased;
    case State::dead:
      return Part::dead;
    case State::done:
      return Part::done;
  }
  throw_unknown("state");
}

}  // namespace

Text name_of(State state) { return kStateNames.at(std::ranges::find(kAllStates, state) - kAllStates.begin()); }

std::string JobSearch::identity() const {
  std::string identity = finished == pg::Direction::forward ? "jobs up " : "jobs down ";
  for (const State state : kAllStates) identity += has(state) ? static_cast<char>(state) : '-';
  return identity.append(queue);
}

bool JobSearch::has(State state) const { return std::ranges::count(states, state) > 0; }

bool JobSearch::matches(const Entry& row) const {
  return kind_of(row) == Kind::job && row.get(entry::kQueue) == queue && has(state_of(row)) &&
         queue::matches(filter, row);
}

void walk_jobs(const JobSearch& search, Walk& walk, FunctionRef<bool(const Entry&)> take) {
  Entries entries(pg::Access::read);
  EntrySources sources(entries, walk);
  const Filter& filter = search.filter;
  const std::vector<QueueGroup> queue_groups = queue_groups_of(search);

  const auto merge = [&](Sources merged) {
    walk.merge(std::move(merged), [&](const pg::Row& found) {
      const Entry row(found);
      if (search.matches(row) && take(row)) return true;
      walk.spend(cost_of_containment(filter.payload, row.get(entry::kPayload)));
      return false;
    });
  };
  const auto merge_groups = [&](State state, Part part, FunctionRef<Source(QueueGroup)> source_of) {
    if (!search.has(state) || !walk.reaches(number_of(part))) return;
    Sources merged;
    for (const QueueGroup queue_group : queue_groups) merged.push_back(source_of(queue_group));
    merge(std::move(merged));
  };

  if (filter.batch && walk.part() != number_of(Part::by_priority) && is_small(entries, *filter.batch)) {
    const auto offer_members = [&](Offer offer) {
      scan_batch(entries, *filter.batch, walk.moment(), [&](Entry& row) {
        const bool is_late = search.finished == pg::Direction::forward && row.get(entry::kFinishedAt) > walk.began();
        if (!is_late) offer(rank_of(row, part_of(row, walk.began()), search.finished), row);
        return true;
      });
    };
    return merge({sorted_source(offer_members)});
  }
  if (search.has(State::pending) && walk.reaches(number_of(Part::by_priority))) {
    std::vector<Lane> lanes;
    for (const QueueGroup queue_group : queue_groups) {
      for (const PendingOrder order : {PendingOrder::unkeyed, PendingOrder::keyed})
        lanes.push_back(all_pending_lanes(order, Kind::job, queue_group));
    }
    sources.find_tracks(lanes);
    if (sources.is_crowded()) {
      merge(sources.pending(Part::by_priority, {}));
    } else {
      merge(sources.pending(Part::due, filter.run.through(walk.began())));
      merge(sources.pending(Part::later, filter.run.from(walk.began() + kMicrosecond)));
      // Those that wait for other jobs, whatever their run_at.
      if (filter.run.last != Instant::infinity())
        merge(sources.pending(Part::later, Period{}.from(Instant::infinity())));
    }
  }
  merge_groups(State::processing, Part::leased, [&](QueueGroup queue_group) {
    return sources.leased(queue_group, Part::leased, [](const Entry& row) { return kind_of(row) == Kind::job; });
  });
  const Period finished_at =
      search.finished == pg::Direction::forward ? filter.finished.through(walk.began()) : filter.finished;
  merge_groups(State::dead, Part::dead, [&](QueueGroup queue_group) {
    return sources.finished(dead_lane(queue_group), Part::dead, finished_at, search.finished);
  });
  merge_groups(State::done, Part::done, [&](QueueGroup queue_group) {
    return sources.finished(done_lane(queue_group), Part::done, finished_at, search.finished);
  });
}

}  // namespace capstan::queue
