// The part of LaneHint that folds tracks to save memory, and takes folds apart again.
#include <algorithm>
#include <iterator>
#include <utility>

#include "core/hints/lane_hint.hpp"

namespace capstan {
namespace {

// These bound the time for which the store is locked.
constexpr size_t kMergesPerFolding = 64;
constexpr size_t kNodesPerFolding = 512;
// Folds are kept within this factor of the average, since a claim may have to read a whole one.
constexpr size_t kSizeSpread = 4;
// Partitions whose turns differ in age by more than this factor are in different parts of the round.
constexpr uint64_t kTurnSpread = 4;

}  // namespace

// Returns the fold that has just this part.
LaneHint::Node& LaneHint::carve(Node& fold, const TrackRange& part) {
  const Fold whole = *fold.fold();
  if (whole.range == part) return fold;
  const Standing standing = fold.standing;
  remove(fold);
  const auto add_part = [&](const TrackRange& range, uint32_t tracks) -> Node& {
    return add(range.first, whole.narrowed(range, std::max(tracks, 1U)), standing);
  };
  if (whole.range.first != part.first) add_part({whole.range.first, track_before(zone_, part.first)}, whole.tracks / 2);
  if (whole.range.last != part.last) add_part({track_after(zone_, part.last), whole.range.last}, whole.tracks / 2);
  return add_part(part, 1);
}

void LaneHint::isolate_partition(uint64_t partition) {
  const TrackRange range = TrackRange::of_partition(zone_, partition);
  Node* node = find(range.first);
  if (node == nullptr || !node->fold() || !node->fold()->range.is_wide()) return;
  carve(*node, range);
  // Out of a wide fold, it no longer ranks last.
  ++shape_;
}

// Returns the track's own node, if it may have a live entry.
LaneHint::Node* LaneHint::isolate_track(const Track& track) {
  Node* node = find(track);
  if (node == nullptr || !node->fold()) return node;
  isolate_partition(track.partition);
  Node& alone = carve(*find(track), {track, track});
  const Span span{alone.first(), Position::last()};
  const Standing standing = alone.standing.unblocked();
  remove(alone);
  ++shape_;
  return &add_track(track, span, standing);
}

bool LaneHint::unfold(const Fold& fold, std::span<const Fold> pieces) {
  Node* node = find(fold.range.first);
  if (node == nullptr || !node->fold() || node->fold()->range != fold.range) return false;
  // Its block is over for some of its tracks, but its floor holds for all.
  Standing standing = node->standing.has_floor() ? node->standing : node->standing.unblocked();
  standing.blocked_until = Instant::minus_infinity();
  remove(*node);
  const bool begins_round = rules_.takes_turns && std::exchange(first_partition_, 0) != 0;
  for (const Fold& piece : pieces) {
    const Track& first = piece.range.first;
    if (begins_round && first.partition != pieces.front().range.first.partition) standing.turn = 1;
    Node& added = first == piece.range.last ? add_track(first, {piece.earliest, Position::last()}, standing)
                                            : add(first, piece, standing);
    added.is_in_use = is_due(added);
  }
  ++shape_;
  return true;
}

// Whether a reader would come to both at about the same time.
bool LaneHint::are_alike(const Node& one, const Node& other) const {
  if (is_due(one) != is_due(other) || one.standing.holder != other.standing.holder) return false;
  if (one.as_fold().is_explored() != other.as_fold().is_explored()) return false;
  const uint64_t earlier = std::min(one.standing.turn, other.standing.turn);
  const uint64_t later = std::max(one.standing.turn, other.standing.turn);
  return !is_due(one) || latest_turn_ - earlier <= kTurnSpread * (latest_turn_ - later);
}

// With the node after it. A wide fold must have whole partitions.
bool LaneHint::can_merge(const Nodes::const_iterator& left) const {
  const auto right = std::next(left);
  if (right == nodes_.end()) return false;
  const auto share_partition = [](const Node& one, const Node& next) {
    return one.last_track().partition == next.track.partition;
  };
  if (share_partition(*left, *right)) return true;
  return (left == nodes_.begin() || !share_partition(*std::prev(left), *left)) &&
         (std::next(right) == nodes_.end() || !share_partition(*right, *std::next(right)));
}

LaneHint::Standing LaneHint::merged_standing(const Node& one, const Node& other, const Fold& fold) {
  // The earlier turn, so that nobody waits longer for having been folded.
  const auto urgency = [this](const Node& node) { return std::pair(!is_due(node), node.standing.turn); };
  Standing standing = (urgency(one) <= urgency(other) ? one : other).standing.unblocked();
  const OpenWriter holder = one.standing.holder.xid != 0 ? one.standing.holder : other.standing.holder;
  if (other.standing.holder.xid != 0 && other.standing.holder != holder) return standing;

  const Instant wake = std::min(one.wake(), other.wake());
  if (wake > fold.earliest.at) standing.blocked_until = wake;
  // Or every reader would unfold it for the sake of tracks that have nothing to give.
  std::optional<Precedence> floor;
  Instant floor_until = Instant::infinity();
  for (const Node* node : {&one, &other}) {
    floor_until = std::min(floor_until, is_due(*node) ? node->standing.floor_until : node->wake());
    if (is_due(*node)) floor = std::min(floor.value_or(node->precedence()), node->precedence());
  }
  if (floor && fold.best < *floor) set_floor(standing, *floor, floor_until);
  if (standing != standing.unblocked()) standing.holder = holder;
  return standing;
}

LaneHint::Nodes::iterator LaneHint::merge(const Nodes::iterator& left) {
  Node& one = *left;
  Node& other = *std::next(left);
  Fold fold = one.as_fold();
  fold.extend(zone_, other.as_fold());

  const Standing standing = merged_standing(one, other, fold);

  remove(other);
  remove(one);
  ++shape_;
  return nodes_.iterator_to(add(fold.range.first, fold, standing));
}

// Goes round the lane like the hand of a clock. Returns how many nodes it saved.
size_t LaneHint::fold_from_hand(Spare spare, size_t wanted) {
  const size_t largest_fold = kSizeSpread * track_count_ / node_count_;
  const auto suit = [&](const Node& one, const Node& other) {
    if (!are_alike(one, other)) return false;
    // No claim reads a fold that is not due, so its size matters less than keeping it apart from one that is.
    if (spare == Spare::unlike && !is_due(one)) return true;
    return (spare == Spare::unlike || !(one.is_in_use || other.is_in_use)) &&
           size_t{one.as_fold().tracks} + other.as_fold().tracks <= largest_fold;
  };
  const bool spares_unlike = spare != Spare::none;
  const size_t steps = std::min(kNodesPerFolding, 2 * node_count_);
  size_t merges = 0;
  auto node = nodes_.lower_bound(hand_);
  for (size_t step = 0; step < steps && merges < wanted; ++step) {
    if (node == nodes_.end()) node = nodes_.begin();
    if (can_merge(node) && (!spares_unlike || suit(*node, *std::next(node)))) {
      node = merge(node);
      ++merges;
      if (spares_unlike) continue;
    }
    (node++)->is_in_use = false;
  }
  hand_ = node == nodes_.end() ? TrackRange::of_lane(zone_).first : node->track;
  return merges;
}

bool LaneHint::fold_some() {
  // Going on only while it pays keeps the cost for each node that is saved constant.
  const size_t wanted = std::min(kMergesPerFolding, node_count_ / 16 + 1);
  size_t merges = 0;
  ++foldings_;
  for (const Spare spare : {Spare::unlike_or_in_use, Spare::unlike}) {
    if (2 * merges < wanted && node_count_ > 1) merges += fold_from_hand(spare, wanted - merges);
  }
  // Unfolding forgets which of a fold's tracks were blocked, so mixing them with others is the last resort.
  if (merges == 0 && node_count_ > 1) merges = fold_from_hand(Spare::none, wanted / 4 + 1);
  return merges > 0;
}

void LaneHint::fold_tail_of(uint64_t partition) {
  auto node = std::next(nodes_.lower_bound(TrackRange::of_partition(zone_, partition).first), kTracksPerUnfolding / 2);
  while (std::next(node) != nodes_.end() && std::next(node)->track.partition == partition)
    node = are_alike(*node, *std::next(node)) ? merge(node) : std::next(node);
}

}  // namespace capstan
