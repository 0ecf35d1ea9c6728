// Reading entries in a listing's order, from the index that claims use.
#pragma once

#include "queue/listing/filter.hpp"
#include "queue/listing/walk.hpp"
#include "queue/store/entries.hpp"

namespace capstan::queue {

// In the order in which a listing goes through them.
enum class Part : int64_t {
  due,          // by priority, then run_at
  later,        // by run_at
  by_priority,  // in place of those two, where there are too many priorities to merge
  leased,       // by id, since a heartbeat must not move a row
  dead,         // by finished_at
  done,
};
constexpr int64_t number_of(Part part) { return static_cast<int64_t>(part); }

// Where a pending entry stands in its track.
inline Instant due_at(const Entry& row) { return is_waiting(row) ? Instant::infinity() : row.get(entry::kRunAt); }

// Last finished first, unless forward.
Rank rank_of(const Entry& row, Part part, pg::Direction finished = pg::Direction::backward);

class EntrySources : Pinned {
 public:
  EntrySources(Entries& entries, const Walk& walk) : entries_(entries), walk_(walk) {}

  // Finds the tracks of these pending lanes, each of which may span many.
  void find_tracks(std::span<const Lane> lanes);
  // Whether the tracks that were found are to be read as Part::by_priority.
  [[nodiscard]] bool is_crowded() const { return is_crowded_; }
  // Those tracks' entries whose run_at is in the period, or for Part::by_priority all of them.
  [[nodiscard]] Sources pending(Part part, const Period& run_at) const;

  // The entries with a lease, lapsed or not, that `is_wanted`. Without a queue group, those of every queue.
  [[nodiscard]] Source leased(std::optional<QueueGroup> queue_group, Part part,
                              std::function<bool(const Entry&)> is_wanted) const;
  [[nodiscard]] Source finished(const Lane& lane, Part part, const Period& finished_at, pg::Direction direction) const;

 private:
  bool try_find_tracks(const Lane& lanes);
  bool read(const PlaceKey& low, const PlaceKey& high, Part part, pg::Direction direction, const Rank& after,
            size_t count, std::deque<Ranked>& rows) const;
  [[nodiscard]] Source one_track(const Place& first, Part part, const Period& run_at) const;
  [[nodiscard]] Source all_priorities(const Place& first) const;

  Entries& entries_;
  const Walk& walk_;
  // Of each track, or if it is crowded of each app's tracks together.
  std::vector<Place> first_places_;
  bool is_crowded_ = false;
};

}  // namespace capstan::queue
