// A fold stands for any number of neighbouring tracks in constant space. A reader that comes to one unfolds it from the
// index. So hints need not fit: a lane that nobody has read is one fold, and a lane short of memory is folded again.
#pragma once

#include <span>
#include <vector>

#include "core/hints/track_range.hpp"

namespace capstan {

// Where an entry stands in claim order. The better is the lesser.
struct Precedence {
  int32_t priority = INT32_MAX;
  Position position = Position::first();

  friend constexpr bool operator==(const Precedence&, const Precedence&) = default;
  friend constexpr bool operator<(const Precedence& left, const Precedence& right) {
    return left.priority != right.priority ? left.priority > right.priority : left.position < right.position;
  }
};

// A wide one has whole partitions, so that it can carry their turn.
struct Fold {
  TrackRange range;
  // No live entry lies before this, and none ranks before the best.
  Position earliest = Position::first();
  Precedence best = {};
  // An estimate.
  uint32_t tracks = 1;

  static Fold of_lane(Zone zone);
  static Fold of_track(const Track& track, Position first) { return {{track, track}, first, {track.priority, first}}; }

  [[nodiscard]] bool is_explored() const { return earliest != Position::first(); }
  [[nodiscard]] Fold narrowed(const TrackRange& part, uint32_t its_tracks) const;
  // Takes in the next tracks, and those in between.
  void extend(Zone zone, const Fold& next);
};

// An unfolding gives at most this many tracks their own hints, and leaves the others in smaller folds.
inline constexpr size_t kTracksPerUnfolding = 128;

// What a reader found in a fold.
struct FoldContents {
  // The first entry of each track, in the order of the index.
  std::span<const Place> heads;
  // The last track that was looked at.
  Track through;
  Instant horizon;
};

// The folds that replace it, in order. Those of the best due tracks have just that one.
std::vector<Fold> unfolded(Zone zone, const Fold& fold, const FoldContents& contents);

}  // namespace capstan
