// Remembers where in each lane a live entry may be, so that readers skip what vacuum could not yet remove.
//
// The rule: every entry of a known lane that is or may become live lies in a span of its track, or in a fold.
// Writers cover what they add, after adding it. Readers uncover only what they found gone, and the writes
// made since they copied the spans are then covered again from a log. Forgetting a lane is always safe.
//
// It takes no lock, and works at any address, so that it can live in shared memory.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "core/function_ref.hpp"
#include "core/hints/fold.hpp"
#include "core/hints/span.hpp"
#include "core/hints/track_rules.hpp"

namespace capstan {

struct LaneId {
  uint64_t storage = 0;
  Lane lane;
  // A reader to whom many partitions are closed that are open to others keeps hints of its own. Zero is everyone's.
  uint64_t view = 0;

  friend constexpr auto operator<=>(const LaneId&, const LaneId&) = default;
};

// The order in which tracks are read.
struct Rank {
  uint64_t turn = 0;
  Track track;
  Position position;

  friend constexpr bool operator<(const Rank& left, const Rank& right) {
    if (left.turn != right.turn) return left.turn < right.turn;
    if (left.track.priority != right.track.priority) return left.track.priority > right.track.priority;
    return left.position != right.position ? left.position < right.position : left.track < right.track;
  }
};

// Where a listing goes on, unless tracks have been folded or unfolded since.
struct Bookmark {
  Rank rank;
  uint64_t shape = 0;
};

struct ListRequest {
  TrackRules rules;
  Instant horizon;
  size_t limit = 1;
  std::optional<Bookmark> from = {};
  std::optional<FunctionRef<bool(uint64_t partition)>> is_skipped = {};
};

// A listing in the order of the index, of the tracks that may have a due entry which ranks before the bound.
struct SurveyRequest {
  Track from;
  Instant horizon;
  Precedence bound;
};

struct ListedTrack {
  Track track;
  // Nothing that can be taken from it ranks before this.
  Rank rank;
  // How many claims its partition has had in its present turn.
  uint32_t served = 0;
  Precedence floor = {};
};

// Open transactions that are writing all there is in some tracks. Those are not listed until a reader releases them.
using Holders = std::array<OpenWriter, 8>;

struct Listing {
  // No track that is not yet due has an entry before this.
  Instant wake;
  // What ended the listing, and its rank.
  std::optional<Fold> fold = {};
  Rank fold_rank = {};
  Holders holders = {};
  uint64_t shape = 0;
  // How often the lane has been folded for want of memory.
  uint64_t foldings = 0;
  // Where a survey goes on, unless it is over.
  std::optional<Track> resume_at = {};
  // The moment to quote for unfolding.
  uint64_t since = 0;
};

// Nothing can be taken before `until`, unless the partition changes.
struct Block {
  Instant until;
  bool is_of_whole_partition = false;
  // It applies only to what ranks before this.
  std::optional<Precedence> floor = {};
};

// Nothing can be taken before `until`, unless the track is written to or the writer ends.
struct Hold {
  OpenWriter writer;
  Instant until;
  // Otherwise it counts only if the writer holds other tracks already.
  bool is_one_of_many = false;
};

// Claims that a partition has had. Its turn ends once they reach its weight.
struct Service {
  uint32_t claims = 0;
  uint32_t weight = 1;
};

// What a reader learnt about one track.
struct Findings {
  uint64_t since = 0;  // what copy_spans returned
  std::span<const Span> examined = {};
  std::span<const Span> kept = {};
  std::optional<Block> block = {};
  std::optional<Hold> hold = {};
  Service service = {};
  TrackRules rules = {};
};

// A stretch that one reader is about to take whole. Others do better to start beyond it than to race it row by row.
// It is advice only, and leaves the spans alone.
struct Reservation {
  LaneId id;
  Track track;
  Span span;
  size_t owner = 0;
  // In case its owner dies.
  Instant until = Instant::minus_infinity();
};

// What the hints say of one position.
struct Coverage {
  // The end of the span that it lies in, if any.
  std::optional<Position> through;
  Instant blocked_until = Instant::minus_infinity();
  TrackRules rules;
};

class HintStore : Pinned {
 public:
  // Lays out a store in the memory, which then bounds it.
  static void format(void* memory, size_t size);
  // `second` is the time by any clock that all users of the memory share.
  HintStore(void* formatted_memory, int64_t second);
  // A store of one's own, on the heap.
  HintStore();
  ~HintStore();

  void note_write(const LaneId& id, const Track& track, const Span& span);
  // Unblocks the partition in every lane of this subject.
  void note_change(uint64_t storage, uint64_t subject, uint64_t partition);
  void forget(uint64_t storage);

  [[nodiscard]] bool is_known(const LaneId& id);
  // Makes the lane known, as one fold. It may be forgotten again at any time.
  void start(const LaneId& id);

  // Visits the tracks that may have an entry due by the horizon, in rank order, as far as the first fold.
  // Nothing if the lane is not known.
  std::optional<Listing> list(const LaneId& id, const ListRequest& request,
                              FunctionRef<void(const ListedTrack&)> visit);
  std::optional<Listing> survey(const LaneId& id, const SurveyRequest& request,
                                FunctionRef<void(const ListedTrack&)> visit);
  // Replaces a listed fold. False if it has changed since, or too much has been written.
  bool unfold(const LaneId& id, const Listing& listing, std::span<const Fold> pieces);
  void release(const LaneId& id, OpenWriter holder);

  // No live entry of the track comes before this. Nothing if the lane is not known.
  std::optional<Instant> earliest(const LaneId& id, const Track& track);

  // Returns the moment to quote in Findings, or nothing if the lane is not known.
  std::optional<uint64_t> copy_spans(const LaneId& id, const Track& track, FunctionRef<void(const Span&)> visit);
  // Returns the moment to quote for whatever is read next.
  uint64_t publish(const LaneId& id, const Track& track, const Findings& findings);

  // Drops the spans of a track that are held by this departure, which has committed.
  void confirm_departure(const LaneId& id, const Track& track, uint64_t xid);

  // Grants it, or returns the stretch of another owner's that it overlaps.
  std::optional<Span> reserve(const Reservation& wanted, Instant now);
  void end_reservations(size_t owner);

  // These are for the audit, and do not count as reads.
  [[nodiscard]] std::optional<Lane> next_known_lane(uint64_t storage, const std::optional<Lane>& after) const;
  [[nodiscard]] Coverage coverage(const LaneId& id, const Track& track, Position position) const;

  struct Usage {
    size_t used = 0;
    size_t total = 0;
    uint64_t evictions = 0;
    uint64_t foldings = 0;
    // Since hints that were in use last had to be folded or dropped.
    std::optional<int64_t> seconds_since_shortage;
  };
  [[nodiscard]] Usage usage() const;

 private:
  struct State;

  std::unique_ptr<State> owned_;
  State* state_;
  int64_t second_ = 0;
};

}  // namespace capstan
