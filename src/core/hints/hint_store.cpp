#include "core/hints/hint_store.hpp"

#include <array>
#include <boost/container/map.hpp>
#include <boost/intrusive/list.hpp>

#include "core/hints/lane_hint.hpp"

namespace capstan {
namespace {

// A reader that falls further behind than this many writes publishes nothing.
constexpr size_t kLogSize = 512;
// Kept free, with this share of the memory, so that an ordinary change cannot run out of it.
constexpr size_t kReserve = 16384;
constexpr size_t kReservedShare = 16;
// A lane of no more nodes than this is not worth folding.
constexpr size_t kNodesOfASmallLane = 32;
// With more than one lane for each such part of the memory, it is their number that fills it.
constexpr size_t kBytesPerLane = 2048;
// Even then, a lane that takes this share of it is folded before another is dropped.
constexpr size_t kShareOfAHugeLane = 16;
// Among so many lanes, the largest is looked for only now and then.
constexpr uint64_t kShortagesPerSearch = 64;
constexpr int64_t kSecondsUntilIdle = 60;
// A new reservation replaces the oldest.
constexpr size_t kReservations = 64;

struct LoggedWrite {
  LaneId id;
  Track track;
  Position first;
  Position last;
  bool is_change = false;
};

struct KnownLane : boost::intrusive::list_base_hook<boost::intrusive::void_pointer<OffsetPtr<void>>> {
  KnownLane(Arena* arena, const LaneId& lane_id, uint64_t first_partition)
      : id(lane_id), hint(arena, lane_id.lane.zone, first_partition) {}

  [[nodiscard]] bool is_idle(int64_t second) const { return second - last_read_second >= kSecondsUntilIdle; }

  LaneId id;
  LaneHint hint;
  int64_t last_read_second = 0;
};

bool is_same_lane(const LaneId& one, const LaneId& other) {
  return one.storage == other.storage && one.lane == other.lane;
}

}  // namespace

struct HintStore::State {
  using Lanes =
      boost::container::map<LaneId, KnownLane, std::less<>, SlotAllocator<std::pair<const LaneId, KnownLane>>>;

  explicit State(Arena* memory) : arena(memory), lanes(Lanes::allocator_type(memory)) {}

  KnownLane* find(const LaneId& id) {
    const auto found = lanes.find(id);
    return found == lanes.end() ? nullptr : &found->second;
  }

  KnownLane* read(const LaneId& id, int64_t second) {
    KnownLane* lane = find(id);
    if (lane == nullptr) return nullptr;
    // Writing moves cache lines between processors, and the exact order matters only once memory may run short.
    const bool is_first_this_second = lane->last_read_second != second;
    if (is_first_this_second) lane->last_read_second = second;
    if (is_first_this_second || (arena && arena->get_free_memory() < arena->get_size() / 2))
      by_last_read.splice(by_last_read.end(), by_last_read, by_last_read.iterator_to(*lane));
    return lane;
  }

  void erase(KnownLane& lane) {
    if (largest.get() == &lane) largest = nullptr;
    by_last_read.erase(by_last_read.iterator_to(lane));
    lanes.erase(LaneId(lane.id));
  }

  void evict(KnownLane& lane, int64_t second) {
    if (!lane.is_idle(second)) last_loss_second = last_shortage_second = second;
    erase(lane);
    ++evictions;
  }

  // The largest gives way first, so that no lane loses what it needs to a larger one.
  bool fold_largest(int64_t second) {
    const bool are_many = lanes.size() > arena->get_size() / kBytesPerLane;
    if (!largest || !are_many || (evictions + foldings) % kShortagesPerSearch == 0) {
      const auto nodes = [](const KnownLane& lane) { return lane.hint.node_count(); };
      largest = &*std::ranges::max_element(by_last_read, {}, nodes);
    }
    KnownLane& lane = *largest;
    const size_t nodes = lane.hint.node_count();
    const bool is_huge = nodes * kSlotSize > arena->get_size() / kShareOfAHugeLane;
    if (nodes <= kNodesOfASmallLane || (are_many && !is_huge)) return false;
    bool has_folded = false;
    change(lane, second, [&](LaneHint& hint) { has_folded = hint.fold_some(); });
    last_shortage_second = second;
    ++foldings;
    return has_folded;
  }

  // It may erase any lane.
  void make_room(int64_t second, size_t nodes = 0) {
    while (arena && arena->get_free_memory() < kReserve + arena->get_size() / kReservedShare + nodes * kSlotSize &&
           !lanes.empty()) {
      const bool has_folded = !by_last_read.front().is_idle(second) && fold_largest(second);
      if (!has_folded && !lanes.empty()) evict(by_last_read.front(), second);
    }
  }

  // It erases the lane if the edit runs out of memory after all.
  void change(KnownLane& lane, int64_t second, FunctionRef<void(LaneHint&)> edit) {
    try {
      edit(lane.hint);
      if (largest && lane.hint.node_count() > largest->hint.node_count()) largest = &lane;
    } catch (const std::bad_alloc&) {
      if (!arena) throw;
      evict(lane, second);
    }
  }

  void change(const LaneId& id, int64_t second, FunctionRef<void(LaneHint&)> edit) {
    make_room(second);
    if (KnownLane* lane = find(id)) change(*lane, second, edit);
  }

  void change_each_view(const LaneId& id, int64_t second, FunctionRef<void(LaneHint&)> edit) {
    if ((id.lane.zone & kByPartition) == 0) return change(id, second, edit);
    make_room(second);
    for (auto next = lanes.lower_bound({id.storage, id.lane}); next != lanes.end() && is_same_lane(next->first, id);) {
      KnownLane& lane = (next++)->second;
      // Each view makes every write dearer.
      if (lane.id.view != 0 && lane.is_idle(second)) {
        erase(lane);
      } else {
        change(lane, second, edit);
      }
    }
  }

  [[nodiscard]] bool has_log_since(uint64_t since) const { return logged - since <= kLogSize; }

  void replay(uint64_t since, FunctionRef<void(const LoggedWrite&)> visit) const {
    for (uint64_t number = since; number < logged; ++number) visit(log[number % kLogSize]);
  }

  OffsetPtr<Arena> arena;
  Lanes lanes;
  boost::intrusive::list<KnownLane, boost::intrusive::base_hook<KnownLane::list_base_hook>> by_last_read;
  // As far as is known.
  OffsetPtr<KnownLane> largest;
  uint64_t latest_turn = 2;
  uint64_t evictions = 0;
  uint64_t foldings = 0;
  std::optional<int64_t> last_shortage_second;
  // When a lane that was in use was last dropped.
  std::optional<int64_t> last_loss_second;
  uint64_t logged = 0;
  std::array<LoggedWrite, kLogSize> log;
  uint64_t reserved = 0;
  std::array<Reservation, kReservations> reservations;
};

void HintStore::format(void* memory, size_t size) {
  constexpr size_t kArenaOffset = (sizeof(State) / Arena::Alignment + 1) * Arena::Alignment;
  new (memory) State(new (static_cast<char*>(memory) + kArenaOffset) Arena(size - kArenaOffset, 0));
}

HintStore::HintStore(void* formatted_memory, int64_t second)
    : state_(static_cast<State*>(formatted_memory)), second_(second) {}

HintStore::HintStore() : owned_(std::make_unique<State>(nullptr)), state_(owned_.get()) {}

HintStore::~HintStore() = default;

void HintStore::note_write(const LaneId& id, const Track& track, const Span& span) {
  state_->log[state_->logged++ % kLogSize] = {id, track, span.first, span.last};
  state_->change_each_view(id, second_, [&](LaneHint& hint) { hint.cover(track, span); });
}

void HintStore::note_change(uint64_t storage, uint64_t subject, uint64_t partition) {
  const LaneId first{storage, {.subject = subject}};
  state_->log[state_->logged++ % kLogSize] = {first, {.partition = partition}, {}, {}, true};
  state_->make_room(second_);
  for (auto next = state_->lanes.lower_bound(first);
       next != state_->lanes.end() && next->first.storage == storage && next->first.lane.subject == subject;) {
    KnownLane& lane = (next++)->second;
    if ((lane.id.lane.zone & kByPartition) != 0)
      state_->change(lane, second_, [&](LaneHint& hint) { hint.unblock(partition); });
  }
}

void HintStore::forget(uint64_t storage) {
  state_->logged += kLogSize + 1;
  for (auto next = state_->lanes.lower_bound(LaneId{storage, {}});
       next != state_->lanes.end() && next->first.storage == storage;) {
    state_->erase((next++)->second);
  }
}

bool HintStore::is_known(const LaneId& id) { return state_->read(id, second_) != nullptr; }

void HintStore::start(const LaneId& id) {
  if (is_known(id)) return;
  state_->make_room(second_);
  // The lane may be one that was dropped in the middle of a round. To begin anywhere is then fairer than to begin over.
  const bool may_have_lost_turns = state_->last_loss_second > second_ - kSecondsUntilIdle;
  const uint64_t first_partition = may_have_lost_turns ? mix(state_->evictions, 0) : 0;
  try {
    KnownLane& lane = state_->lanes.try_emplace(id, state_->arena.get(), id, first_partition).first->second;
    state_->by_last_read.push_back(lane);
    lane.last_read_second = second_;
  } catch (const std::bad_alloc&) {
    if (!state_->arena) throw;
  }
}

std::optional<Listing> HintStore::list(const LaneId& id, const ListRequest& request,
                                       FunctionRef<void(const ListedTrack&)> visit) {
  KnownLane* lane = state_->read(id, second_);
  if (lane == nullptr) return std::nullopt;
  std::optional<Listing> listing;
  state_->change(*lane, second_, [&](LaneHint& hint) { listing = hint.list(request, visit); });
  if (listing) listing->since = state_->logged;
  return listing;
}

std::optional<Listing> HintStore::survey(const LaneId& id, const SurveyRequest& request,
                                         FunctionRef<void(const ListedTrack&)> visit) {
  KnownLane* lane = state_->read(id, second_);
  if (lane == nullptr) return std::nullopt;
  Listing listing = lane->hint.survey(request, visit);
  listing.since = state_->logged;
  return listing;
}

bool HintStore::unfold(const LaneId& id, const Listing& listing, std::span<const Fold> pieces) {
  if (!state_->has_log_since(listing.since)) return false;
  state_->make_room(second_, pieces.size());
  const TrackRange& range = listing.fold->range;
  bool is_unfolded = false;
  state_->change(id, second_, [&](LaneHint& hint) {
    if (!hint.unfold(*listing.fold, pieces)) return;
    state_->replay(listing.since, [&](const LoggedWrite& write) {
      if (!write.is_change && is_same_lane(write.id, id) && range.first <= write.track && write.track <= range.last)
        hint.cover(write.track, {write.first, write.last});
    });
    is_unfolded = true;
  });
  return is_unfolded;
}

void HintStore::release(const LaneId& id, OpenWriter holder) {
  state_->change(id, second_, [&](LaneHint& hint) { hint.release(holder); });
}

std::optional<Instant> HintStore::earliest(const LaneId& id, const Track& track) {
  const KnownLane* lane = state_->read(id, second_);
  return lane == nullptr ? std::nullopt : std::optional(lane->hint.earliest(track));
}

std::optional<uint64_t> HintStore::copy_spans(const LaneId& id, const Track& track,
                                              FunctionRef<void(const Span&)> visit) {
  const KnownLane* lane = state_->read(id, second_);
  if (lane == nullptr) return std::nullopt;
  lane->hint.copy_spans(track, visit);
  return state_->logged;
}

uint64_t HintStore::publish(const LaneId& id, const Track& track, const Findings& findings) {
  if (findings.service.claims > 0) {
    // Turns go up by two, to leave a newcomer the number just below the latest.
    const uint64_t next_turn = state_->latest_turn += 2;
    state_->change_each_view(id, second_, [&](LaneHint& hint) {
      if (hint.rules() == findings.rules) hint.serve(track.partition, findings.service, next_turn);
    });
  }
  if (!state_->has_log_since(findings.since)) return state_->logged;
  state_->change(id, second_, [&](LaneHint& hint) {
    hint.revise(track, findings.examined, findings.kept);
    bool partition_changed = false;
    bool track_changed = false;
    state_->replay(findings.since, [&](const LoggedWrite& write) {
      if (write.is_change) {
        partition_changed |= write.id.lane.subject == id.lane.subject && write.track.partition == track.partition;
      } else if (write.track == track && is_same_lane(write.id, id)) {
        hint.cover(track, {write.first, write.last});
        track_changed = true;
      }
    });
    if (findings.block && hint.rules() == findings.rules && !partition_changed) hint.block(track, *findings.block);
    if (findings.hold && !track_changed) hint.hold(track, *findings.hold);
  });
  return state_->logged;
}

void HintStore::confirm_departure(const LaneId& id, const Track& track, uint64_t xid) {
  state_->change(id, second_, [&](LaneHint& hint) { hint.drop_held(track, {xid, 1}); });
}

std::optional<Span> HintStore::reserve(const Reservation& wanted, Instant now) {
  for (const Reservation& other : state_->reservations) {
    if (other.until < now || other.owner == wanted.owner || other.id != wanted.id || other.track != wanted.track)
      continue;
    if (other.span.first <= wanted.span.last && wanted.span.first <= other.span.last) return other.span;
  }
  state_->reservations[state_->reserved++ % kReservations] = wanted;
  return std::nullopt;
}

void HintStore::end_reservations(size_t owner) {
  for (Reservation& reservation : state_->reservations) {
    if (reservation.owner == owner) reservation.until = Instant::minus_infinity();
  }
}

std::optional<Lane> HintStore::next_known_lane(uint64_t storage, const std::optional<Lane>& after) const {
  const auto lane =
      after ? state_->lanes.upper_bound({storage, *after, UINT64_MAX}) : state_->lanes.lower_bound({storage, {}});
  if (lane == state_->lanes.end() || lane->first.storage != storage) return std::nullopt;
  return lane->first.lane;
}

Coverage HintStore::coverage(const LaneId& id, const Track& track, Position position) const {
  const KnownLane* lane = state_->find(id);
  return lane == nullptr ? Coverage{.through = Position::last(), .rules = {}} : lane->hint.coverage(track, position);
}

HintStore::Usage HintStore::usage() const {
  const size_t total = state_->arena->get_size();
  const std::optional<int64_t> shortage = state_->last_shortage_second;
  return {total - state_->arena->get_free_memory(), total, state_->evictions, state_->foldings,
          shortage ? std::optional(second_ - *shortage) : std::nullopt};
}

}  // namespace capstan
