#include "core/hints/lane_hint.hpp"

#include <algorithm>
#include <utility>

namespace capstan {
namespace {

// There may be very many partitions, each read seldom.
constexpr size_t kSpansPerPartition = 3;
// Room for the long-running leases among many finished ones.
constexpr size_t kSpansPerTrack = 128;
// A change to a partition visits each of its nodes.
constexpr size_t kNodesPerPartition = 2 * kTracksPerUnfolding;
constexpr size_t kNodesPerSurvey = 64;
// Lifting floors visits every node, so they end on a grid.
constexpr int64_t kMicrosPerFloorEnd = 100000;

}  // namespace

Rank LaneHint::Node::rank() const {
  const Precedence best = ranks_last ? Precedence{INT32_MIN, Position::last()} : precedence();
  return {standing.turn, {track.partition, track.owner, best.priority}, best.position};
}

LaneHint::LaneHint(Arena* arena, Zone zone, uint64_t first_partition)
    : allocator_(arena),
      zone_(zone),
      first_partition_((zone & kByPartition) != 0 ? first_partition : 0),
      span_limit_((zone & kByPartition) != 0 ? kSpansPerPartition : kSpansPerTrack) {
  const Fold everything = Fold::of_lane(zone);
  add(everything.range.first, everything, {});
}

LaneHint::~LaneHint() {
  due_.clear();
  parked_.clear();
  nodes_.clear_and_dispose([this](const OffsetPtr<Node>& node) { destroy(*node); });
}

const LaneHint::Node* LaneHint::find(const Track& track) const {
  auto node = nodes_.upper_bound(track);
  if (node == nodes_.begin()) return nullptr;
  return track <= (--node)->last_track() ? &*node : nullptr;
}

LaneHint::Node* LaneHint::find(const Track& track) {
  return const_cast<Node*>(std::as_const(*this).find(track));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

LaneHint::Node& LaneHint::add(const Track& track, std::variant<Spans, Fold> content, const Standing& standing) {
  Node* node = new (allocator_.allocate(1).get()) Node{track, std::move(content), standing};
  nodes_.insert(*node);
  park(*node);
  ++node_count_;
  track_count_ += node->fold() ? node->fold()->tracks : 1;
  return *node;
}

LaneHint::Node& LaneHint::add_track(const Track& track, const Span& span, const Standing& standing) {
  return add(track, Spans(1, span, Spans::allocator_type(SlotAllocator<Span>(allocator_))), standing);
}

void LaneHint::remove(Node& node) {
  unfile(node);
  nodes_.erase(nodes_.iterator_to(node));
  destroy(node);
}

void LaneHint::destroy(Node& node) {
  --node_count_;
  track_count_ -= node.fold() ? node.fold()->tracks : 1;
  node.~Node();
  allocator_.deallocate(&node, 1);
}

void LaneHint::unfile(Node& node) {
  if (node.is_parked) {
    parked_.erase(parked_.iterator_to(node));
  } else {
    due_.erase(due_.iterator_to(node));
  }
}

void LaneHint::park(Node& node) {
  const Fold* fold = node.fold();
  node.ranks_last = fold && rules_.takes_turns && fold->range.is_wide() && fold->range != TrackRange::of_lane(zone_);
  node.is_parked = true;
  parked_.insert(node);
}

void LaneHint::restand(Node& node, const Standing& standing) {
  if (standing == node.standing) return;
  unfile(node);
  node.standing = standing;
  park(node);
}

LaneHint::Standing LaneHint::standing_of_newcomer(uint64_t partition) const {
  if (!rules_.takes_turns) return {};
  const auto sibling = nodes_.lower_bound(TrackRange::of_partition(zone_, partition).first);
  if (sibling != nodes_.end() && sibling->track.partition == partition)
    return {.turn = sibling->standing.turn, .served = sibling->standing.served};
  // It joins the end of the round, just ahead of the partition that was served last.
  return {.turn = latest_turn_ - 1};
}

// For a node of one track.
void LaneHint::change(Node& node, FunctionRef<void(Node&)> edit) {
  // The only due track is in order whatever its rank, and the next listing parks it if need be.
  const bool stays_filed = !node.is_parked && &*due_.begin() == &*due_.rbegin();
  if (!stays_filed) unfile(node);
  edit(node);
  if (!node.spans().empty()) {
    if (!stays_filed) park(node);
    return;
  }
  if (stays_filed) unfile(node);
  nodes_.erase(nodes_.iterator_to(node));
  destroy(node);
}

void LaneHint::change_partition(uint64_t partition, FunctionRef<void(Standing&)> edit) {
  isolate_partition(partition);
  size_t visited = 0;
  for (auto node = nodes_.lower_bound(TrackRange::of_partition(zone_, partition).first);
       node != nodes_.end() && node->track.partition == partition; ++node, ++visited) {
    Standing standing = node->standing;
    edit(standing);
    restand(*node, standing);
  }
  if (visited > kNodesPerPartition) fold_tail_of(partition);
}

void LaneHint::cover(const Track& track, const Span& span) {
  Node* node = find(track);
  if (node == nullptr) {
    add_track(track, span, standing_of_newcomer(track.partition));
    return;
  }
  if (const Fold* fold = node->fold()) {
    const bool is_as_summed_up = fold->earliest <= span.first && node->wake() <= span.first.at &&
                                 !(Precedence{track.priority, span.first} < node->precedence());
    if (is_as_summed_up) return;
    // Otherwise a stream of newcomers would inherit the old turn of partitions that are not due, and go first for ever.
    const bool is_newcomer = rules_.takes_turns && fold->range.is_wide() && !is_due(*node);
    if (is_newcomer) change_partition(track.partition, [&](Standing& each) { each.turn = latest_turn_ - 1; });
    node = isolate_track(track);
  }
  if (node->standing.holder.xid != 0 || node->standing.has_floor()) restand(*node, node->standing.unblocked());
  const auto edit = [&](Node& known) { capstan::cover(known.spans(), span, Join::near, span_limit_); };
  // A track is filed by its first position, which most writes leave alone.
  if (node->first() <= span.first) return edit(*node);
  change(*node, edit);
}

void LaneHint::revise(const Track& track, std::span<const Span> examined, std::span<const Span> kept) {
  Node* node = find(track);
  if (node != nullptr && node->fold()) {
    // A track with a priority is read only once listed, so this one has been folded since, for want of memory.
    if ((zone_ & kByPriority) != 0) return;
    node = isolate_track(track);
  }
  if (node == nullptr && kept.empty()) return;
  if (node == nullptr) node = &add_track(track, kept.front(), standing_of_newcomer(track.partition));
  change(*node, [&](Node& known) {
    known.is_in_use = true;
    for (const Span& span : examined) uncover(known.spans(), span.first, span.last);
    for (const Span& span : kept)
      capstan::cover(known.spans(), span, span.hold.xid != 0 ? Join::near : Join::overlapping, span_limit_);
  });
}

void LaneHint::drop_held(const Track& track, OpenWriter hold) {
  Node* node = find(track);
  if (node == nullptr || node->fold()) return;
  change(*node, [&](Node& known) {
    Spans& spans = known.spans();
    spans.erase(std::remove_if(spans.begin(), spans.end(), [&](const Span& span) { return span.hold == hold; }),
                spans.end());
  });
}

void LaneHint::block(const Track& track, const Block& block) {
  const auto edit = [&](Standing& standing) {
    standing = standing.unblocked();
    if (block.floor) return set_floor(standing, *block.floor, block.until);
    standing.blocked_until = block.until;
  };
  if (block.is_of_whole_partition) return change_partition(track.partition, edit);
  if (Node* node = isolate_track(track)) change(*node, [&](Node& known) { edit(known.standing); });
}

void LaneHint::unblock(uint64_t partition) {
  const Node* first = find(TrackRange::of_partition(zone_, partition).first);
  const bool is_in_wide_fold = first && first->fold() && first->fold()->range.is_wide();
  if (is_in_wide_fold && first->standing == first->standing.unblocked()) return;
  change_partition(partition, [](Standing& standing) { standing = standing.unblocked(); });
}

void LaneHint::hold(const Track& track, const Hold& hold) {
  auto* slot = std::ranges::find(holders_, hold.writer);
  if (slot == holders_.end() && hold.is_one_of_many) slot = std::ranges::find(holders_, OpenWriter{});
  Node* node = slot == holders_.end() ? nullptr : isolate_track(track);
  if (node == nullptr) return;
  *slot = hold.writer;
  Standing standing = node->standing.unblocked();
  standing.blocked_until = hold.until;
  standing.holder = hold.writer;
  restand(*node, standing);
}

void LaneHint::release(OpenWriter holder) {
  auto* slot = std::ranges::find(holders_, holder);
  if (slot == holders_.end()) return;
  *slot = {};
  ++shape_;
  for (Node& node : nodes_) {
    if (node.standing.holder == holder) restand(node, node.standing.unblocked());
  }
}

void LaneHint::serve(uint64_t partition, Service service, uint64_t next_turn) {
  change_partition(partition, [&](Standing& standing) {
    const uint64_t served = uint64_t{standing.served} + service.claims;
    standing.served = static_cast<uint32_t>(served % service.weight);
    if (served >= service.weight) standing.turn = latest_turn_ = next_turn;
  });
}

void LaneHint::set_floor(Standing& standing, Precedence floor, Instant until) {
  if (until <= latest_horizon_) return;
  if (until != Instant::infinity())
    until.micros -= (until.micros % kMicrosPerFloorEnd + kMicrosPerFloorEnd) % kMicrosPerFloorEnd;
  if (until <= latest_horizon_) return;
  standing.floor = floor;
  standing.floor_until = until;
  first_floor_end_ = std::min(first_floor_end_, until);
}

void LaneHint::lift_floors(Instant horizon) {
  if (horizon < first_floor_end_) return;
  first_floor_end_ = Instant::infinity();
  ++shape_;
  for (Node& node : nodes_) {
    if (node.standing.floor_until <= horizon) restand(node, node.standing.unblocked());
    first_floor_end_ = std::min(first_floor_end_, node.standing.floor_until);
  }
}

void LaneHint::adopt(TrackRules rules) {
  if (std::exchange(rules_, rules) == rules) return;
  ++shape_;
  due_.clear();
  parked_.clear();
  for (Node& node : nodes_) {
    node.standing = {};
    park(node);
  }
  const TrackRange all = TrackRange::of_lane(zone_);
  Node* only = find(all.first);
  if (rules.takes_turns && first_partition_ != 0 && only && only->as_fold().range == all)
    restand(carve(*only, {all.first, TrackRange::of_partition(zone_, first_partition_ - 1).last}), {.turn = 1});
}

Listing LaneHint::list(const ListRequest& request, FunctionRef<void(const ListedTrack&)> visit) {
  adopt(request.rules);
  if (request.horizon != Instant::infinity()) {
    latest_horizon_ = request.horizon;
    lift_floors(request.horizon);
  }
  while (!parked_.empty() && parked_.begin()->wake() <= request.horizon) {
    Node& node = *parked_.begin();
    unfile(node);
    node.is_parked = false;
    due_.insert(node);
  }
  Listing listing{.wake = Instant::infinity(), .holders = holders_, .shape = shape_, .foldings = foldings_};
  auto next = request.from && request.from->shape == shape_ ? due_.lower_bound(request.from->rank) : due_.begin();
  for (size_t listed = 0; next != due_.end() && listed < request.limit && !listing.fold;) {
    Node& node = *next++;
    if (node.wake() > request.horizon) {
      // It has changed, or an earlier reader's clock was ahead of this one's.
      unfile(node);
      park(node);
    } else if (request.is_skipped && !node.as_fold().range.is_wide() && (*request.is_skipped)(node.track.partition)) {
      continue;
    } else if (node.fold()) {
      node.is_in_use = true;
      listing.fold = *node.fold();
      listing.fold_rank = node.rank();
    } else {
      visit({node.track, node.rank(), node.standing.served, node.standing.floor});
      ++listed;
    }
  }
  if (!parked_.empty()) listing.wake = parked_.begin()->wake();
  return listing;
}

Listing LaneHint::survey(const SurveyRequest& request, FunctionRef<void(const ListedTrack&)> visit) {
  Listing listing{.wake = Instant::infinity()};
  Node* first = find(request.from);
  auto node = first != nullptr ? nodes_.iterator_to(*first) : nodes_.lower_bound(request.from);
  for (size_t seen = 0; node != nodes_.end() && seen < kNodesPerSurvey; ++node, ++seen) {
    if (node->wake() > request.horizon || !(node->precedence() < request.bound)) continue;
    node->is_in_use = true;
    if (node->fold()) {
      listing.fold = *node->fold();
      break;
    }
    visit({node->track, node->rank()});
  }
  if (node != nodes_.end()) listing.resume_at = std::max(node->track, request.from);
  return listing;
}

Instant LaneHint::earliest(const Track& track) const {
  const Node* node = find(track);
  return node == nullptr ? Instant::infinity() : node->first().at;
}

Coverage LaneHint::coverage(const Track& track, Position position) const {
  Coverage coverage{.through = {}, .rules = rules_};
  const Node* node = find(track);
  if (node != nullptr && node->standing.holder.xid == 0) coverage.blocked_until = node->standing.blocked_until;
  copy_spans(track, [&](const Span& span) {
    if (span.first <= position && position <= span.last) coverage.through = span.last;
  });
  return coverage;
}

void LaneHint::copy_spans(const Track& track, FunctionRef<void(const Span&)> visit) const {
  const Node* node = find(track);
  if (node == nullptr) return;
  if (node->fold()) return visit({node->first(), Position::last()});
  for (const Span& span : node->spans()) visit(span);
}

}  // namespace capstan
