// One lane's tracks and folds: their spans, and which to read first. Only HintStore uses it.
#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/set.hpp>
#include <variant>

#include "core/hints/arena.hpp"
#include "core/hints/hint_store.hpp"

namespace capstan {

// After a std::bad_alloc it can only be destroyed.
class LaneHint : Pinned {
 public:
  // If partitions come to take turns, the first round begins at `first_partition`.
  LaneHint(Arena* arena, Zone zone, uint64_t first_partition);
  ~LaneHint();

  void cover(const Track& track, const Span& span);
  void revise(const Track& track, std::span<const Span> examined, std::span<const Span> kept);
  void drop_held(const Track& track, OpenWriter hold);
  void block(const Track& track, const Block& block);
  void unblock(uint64_t partition);
  void hold(const Track& track, const Hold& hold);
  void release(OpenWriter holder);
  // `next_turn` is later than any that has been given.
  void serve(uint64_t partition, Service service, uint64_t next_turn);

  // These are in lane_folding.cpp. Each returns whether it changed anything.
  bool unfold(const Fold& fold, std::span<const Fold> pieces);
  bool fold_some();

  [[nodiscard]] size_t node_count() const { return node_count_; }
  [[nodiscard]] TrackRules rules() const { return rules_; }

  Listing list(const ListRequest& request, FunctionRef<void(const ListedTrack&)> visit);
  Listing survey(const SurveyRequest& request, FunctionRef<void(const ListedTrack&)> visit);
  [[nodiscard]] Instant earliest(const Track& track) const;
  [[nodiscard]] Coverage coverage(const Track& track, Position position) const;
  void copy_spans(const Track& track, FunctionRef<void(const Span&)> visit) const;

 private:
  using Hook = boost::intrusive::set_member_hook<boost::intrusive::void_pointer<OffsetPtr<void>>,
                                                 boost::intrusive::optimize_size<true>,
                                                 boost::intrusive::link_mode<boost::intrusive::normal_link>>;
  using Spans = boost::container::small_vector<Span, 1, SlotAllocator<Span>>;

  // When a node is read. The pieces of a fold inherit it.
  struct Standing {
    uint64_t turn = 0;
    Instant blocked_until = Instant::minus_infinity();
    // What ranks before the floor is blocked too, or not due, so the node is read no sooner than what ranks there.
    Precedence floor = {};
    Instant floor_until = Instant::infinity();
    // Both last only as long as this transaction.
    OpenWriter holder = {};
    uint32_t served = 0;

    [[nodiscard]] bool has_floor() const { return floor != Precedence{}; }
    [[nodiscard]] Standing unblocked() const { return {.turn = turn, .served = served}; }

    friend bool operator==(const Standing&, const Standing&) = default;
  };

  // A track that has at least one span, or a fold. It is in `parked_` until a reader's horizon reaches it, then in
  // `due_`. A track that is in no node has no live entry.
  struct Node {
    Track track;
    std::variant<Spans, Fold> content;
    Standing standing;
    bool is_parked = true;
    // It has been read since folding last came by.
    bool is_in_use = false;
    // A wide fold under turns. Its partitions come after the others of their turn and in the order of the index, so
    // that neighbours have neighbouring turns, and lose next to nothing by being folded again.
    bool ranks_last = false;
    Hook by_track = {};
    Hook by_order = {};

    [[nodiscard]] const Fold* fold() const { return std::get_if<Fold>(&content); }
    [[nodiscard]] Spans& spans() { return std::get<Spans>(content); }
    [[nodiscard]] const Spans& spans() const { return std::get<Spans>(content); }
    [[nodiscard]] Position first() const { return fold() ? fold()->earliest : spans().front().first; }
    [[nodiscard]] const Track& last_track() const { return fold() ? fold()->range.last : track; }
    [[nodiscard]] Fold as_fold() const { return fold() ? *fold() : Fold::of_track(track, first()); }
    [[nodiscard]] Instant wake() const { return std::max(standing.blocked_until, first().at); }
    [[nodiscard]] Precedence precedence() const {
      return std::max(fold() ? fold()->best : Precedence{track.priority, first()}, standing.floor);
    }
    [[nodiscard]] Rank rank() const;
  };

  static_assert(sizeof(Node) <= WholeSlots::size_for(1));

  struct TrackOf {
    using type = Track;
    const Track& operator()(const Node& node) const { return node.track; }
  };
  struct RankOf {
    using type = Rank;
    Rank operator()(const Node& node) const { return node.rank(); }
  };
  struct WakeOf {
    using type = Instant;
    Instant operator()(const Node& node) const { return node.wake(); }
  };

  template <Hook Node::*kHook, class KeyOf>
  using Set =
      boost::intrusive::multiset<Node, boost::intrusive::member_hook<Node, Hook, kHook>,
                                 boost::intrusive::key_of_value<KeyOf>, boost::intrusive::constant_time_size<false>>;
  using Nodes = Set<&Node::by_track, TrackOf>;

  // Which neighbours folding leaves apart.
  enum class Spare { unlike_or_in_use, unlike, none };

  [[nodiscard]] const Node* find(const Track& track) const;
  Node* find(const Track& track);
  Node& add(const Track& track, std::variant<Spans, Fold> content, const Standing& standing);
  Node& add_track(const Track& track, const Span& span, const Standing& standing);
  void remove(Node& node);
  void destroy(Node& node);
  void unfile(Node& node);
  void park(Node& node);
  void restand(Node& node, const Standing& standing);
  [[nodiscard]] Standing standing_of_newcomer(uint64_t partition) const;
  void change(Node& node, FunctionRef<void(Node&)> edit);
  void change_partition(uint64_t partition, FunctionRef<void(Standing&)> edit);
  void set_floor(Standing& standing, Precedence floor, Instant until);
  void lift_floors(Instant horizon);
  void adopt(TrackRules rules);

  Node& carve(Node& fold, const TrackRange& part);
  void isolate_partition(uint64_t partition);
  Node* isolate_track(const Track& track);
  [[nodiscard]] bool is_due(const Node& node) const { return node.wake() <= latest_horizon_; }
  [[nodiscard]] bool are_alike(const Node& one, const Node& other) const;
  [[nodiscard]] bool can_merge(const Nodes::const_iterator& left) const;
  Standing merged_standing(const Node& one, const Node& other, const Fold& fold);
  Nodes::iterator merge(const Nodes::iterator& left);
  size_t fold_from_hand(Spare spare, size_t wanted);
  void fold_tail_of(uint64_t partition);

  SlotAllocator<Node> allocator_;
  Zone zone_;
  uint64_t first_partition_;
  size_t span_limit_;
  size_t node_count_ = 0;
  // With an estimate for each fold.
  size_t track_count_ = 0;
  TrackRules rules_;
  uint64_t latest_turn_ = 2;
  Instant latest_horizon_ = Instant::minus_infinity();
  Instant first_floor_end_ = Instant::infinity();
  // Counts the changes that can move a track to before a bookmark.
  uint64_t shape_ = 0;
  uint64_t foldings_ = 0;
  // Where folding goes on.
  Track hand_;
  Holders holders_ = {};
  Nodes nodes_;
  Set<&Node::by_order, RankOf> due_;
  Set<&Node::by_order, WakeOf> parked_;
};

}  // namespace capstan
