// Neighbouring tracks of a lane. Which tracks there can be depends on the fields that its zone has.
#pragma once

#include "core/place.hpp"

namespace capstan {

struct TrackRange {
  Track first;
  Track last;

  static constexpr TrackRange of_partition(Zone zone, uint64_t partition) {
    const bool has_priority = (zone & kByPriority) != 0;
    return {{partition, 0, has_priority ? INT32_MAX : 0},
            {partition, (zone & kByOwner) != 0 ? UINT64_MAX : 0, has_priority ? INT32_MIN : 0}};
  }
  static constexpr TrackRange of_lane(Zone zone) {
    return {of_partition(zone, 0).first, of_partition(zone, (zone & kByPartition) != 0 ? UINT64_MAX : 0).last};
  }

  [[nodiscard]] constexpr bool is_wide() const { return first.partition != last.partition; }
  // Then the index has its tracks in the order in which they are read.
  [[nodiscard]] constexpr bool differs_only_in_priority() const { return !is_wide() && first.owner == last.owner; }
  [[nodiscard]] constexpr TrackRange whole_partitions(Zone zone) const {
    return {of_partition(zone, first.partition).first, of_partition(zone, last.partition).last};
  }

  friend constexpr bool operator==(const TrackRange&, const TrackRange&) = default;
};

// Undefined for the lane's last and first track respectively.
constexpr Track track_after(Zone zone, const Track& track) {
  const TrackRange partition = TrackRange::of_partition(zone, track.partition);
  if (track.priority != partition.last.priority) return {track.partition, track.owner, track.priority - 1};
  if (track.owner != partition.last.owner) return {track.partition, track.owner + 1, partition.first.priority};
  return TrackRange::of_partition(zone, track.partition + 1).first;
}

constexpr Track track_before(Zone zone, const Track& track) {
  const TrackRange partition = TrackRange::of_partition(zone, track.partition);
  if (track.priority != partition.first.priority) return {track.partition, track.owner, track.priority + 1};
  if (track.owner != 0) return {track.partition, track.owner - 1, partition.last.priority};
  return TrackRange::of_partition(zone, track.partition - 1).last;
}

}  // namespace capstan
