#include "queue/listing/sources.hpp"

#include <algorithm>
#include <utility>

namespace capstan::queue {
namespace {

// Each costs a page two descents.
constexpr size_t kMostPrioritiesToMerge = 100;

Position position_of(const Rank& rank) { return {Instant{rank.time}, rank.id}; }

PlaceKey after_all_priorities(const Place& place) {
  return PlaceKey::after(place.lane, {place.track.partition, place.track.owner, INT32_MIN});
}

}  // namespace

Rank rank_of(const Entry& row, Part part, pg::Direction finished) {
  Rank rank{.part = number_of(part),
            .id = row.get(entry::kId),
            .queue_group = static_cast<int64_t>(word_of(queue_group_of(*row.get(entry::kPlace))))};
  switch (part) {
    case Part::due:
    case Part::by_priority:
      rank.urgency = -int64_t{row.get(entry::kPriority)};
      [[fallthrough]];
    case Part::later:
      rank.time = due_at(row).micros;
      break;
    case Part::leased:
      break;
    case Part::dead:
    case Part::done:
      rank.time = row.get(entry::kFinishedAt)->micros;
      if (finished == pg::Direction::backward) rank = {rank.part, 0, ~rank.time, ~rank.id, rank.queue_group};
      break;
  }
  return rank;
}

bool EntrySources::try_find_tracks(const Lane& lanes) {
  const pg::Value end = pg::to_value(PlaceKey::after(lanes).bytes());
  const bool may_give_up = !is_crowded_ && walk_.part() < 0;
  size_t priorities = 0;
  for (PlaceKey from = PlaceKey::before(lanes);;) {
    const pg::Scratch scratch;
    std::optional<Place> first;
    entries_.scan(kByPlace.index, {.at_least = pg::to_value(from.bytes()), .at_most = end, .as_of = walk_.moment()},
                  [&](Entry& row) {
                    first = row.get(entry::kPlace);
                    return false;
                  });
    if (!first) return true;
    const bool is_sibling = priorities > 0 && first_places_.back().lane == first->lane &&
                            first_places_.back().track.owner == first->track.owner;
    priorities = is_sibling ? priorities + 1 : 1;
    if (may_give_up && priorities > kMostPrioritiesToMerge) return false;
    first_places_.push_back(*first);
    from = is_crowded_ ? after_all_priorities(*first) : PlaceKey::after(first->lane, first->track);
  }
}

void EntrySources::find_tracks(std::span<const Lane> lanes) {
  is_crowded_ = walk_.part() == number_of(Part::by_priority);
  while (!std::ranges::all_of(lanes, [&](const Lane& lane) { return try_find_tracks(lane); })) {
    is_crowded_ = true;
    first_places_.clear();
  }
}

bool EntrySources::read(const PlaceKey& low, const PlaceKey& high, Part part, pg::Direction direction,
                        const Rank& after, size_t count, std::deque<Ranked>& rows) const {
  const pg::Key range{
      .at_least = pg::to_value(low.bytes()), .at_most = pg::to_value(high.bytes()), .as_of = walk_.moment()};
  const auto append = [&](Entry& row) {
    if (const Rank rank = rank_of(row, part, direction); rank > after) rows.push_back({rank, row});
    return rows.size() < count;
  };
  entries_.scan(kByPlace.index, range, append, direction);
  return rows.size() >= count;
}

Source EntrySources::one_track(const Place& first, Part part, const Period& run_at) const {
  return [=, this](const Rank& after, size_t count, std::deque<Ranked>& rows) {
    const std::pair own(number_of(part), part == Part::due ? -int64_t{first.track.priority} : 0);
    const std::pair reached(after.part, after.urgency);
    Position from = std::max(first.position, Position::first_at(run_at.first));
    if (own == reached) from = std::max(from, position_of(after));
    const Position to = Position::last_at(run_at.last);
    return own >= reached && from <= to &&
           read(Place{first.lane, first.track, from}.encode(), Place{first.lane, first.track, to}.encode(), part,
                pg::Direction::forward, after, count, rows);
  };
}

Source EntrySources::all_priorities(const Place& first) const {
  return [=, this](const Rank& after, size_t count, std::deque<Ranked>& rows) {
    Place from = first;
    if (after.part == number_of(Part::by_priority)) {
      from.track.priority = static_cast<int32_t>(-after.urgency);
      from.position = position_of(after);
    }
    return read(from.encode(), after_all_priorities(first), Part::by_priority, pg::Direction::forward, after, count,
                rows);
  };
}

Sources EntrySources::pending(Part part, const Period& run_at) const {
  Sources sources;
  for (const Place& first : first_places_)
    sources.push_back(part == Part::by_priority ? all_priorities(first) : one_track(first, part, run_at));
  return sources;
}

Source EntrySources::leased(std::optional<QueueGroup> queue_group, Part part,
                            std::function<bool(const Entry&)> is_wanted) const {
  const Lane lane = queue_group ? section_of(kLeaseLane.zone, *queue_group) : kLeaseLane;
  return sorted_source([=, this, is_wanted = std::move(is_wanted)](Offer offer) {
    const pg::Key range{.at_least = pg::to_value(PlaceKey::before(lane).bytes()),
                        .at_most = pg::to_value(PlaceKey::after(lane).bytes()),
                        .as_of = walk_.moment()};
    entries_.scan(kByPlace.index, range, [&](Entry& row) {
      if (is_wanted(row)) {
        offer(rank_of(row, part), row);
      } else {
        row.discard();
      }
      return true;
    });
  });
}

Source EntrySources::finished(const Lane& lane, Part part, const Period& finished_at, pg::Direction direction) const {
  return [=, this](const Rank& after, size_t count, std::deque<Ranked>& rows) {
    Position low = Position::first_at(finished_at.first);
    Position high = Position::last_at(finished_at.last);
    if (after.part == number_of(part) && direction == pg::Direction::forward) low = std::max(low, position_of(after));
    if (after.part == number_of(part) && direction == pg::Direction::backward)
      high = std::min(high, Position{Instant{~after.time}, ~after.id});
    return read(Place{lane, {}, low}.encode(), Place{lane, {}, high}.encode(), part, direction, after, count, rows);
  };
}

}  // namespace capstan::queue
