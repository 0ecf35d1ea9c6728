// Reads one track's spans in order, and works out which parts of them are still worth reading. Only Cursor uses it.
#pragma once

#include "shmem/hints/hints.hpp"
#include "shmem/hints/stripes.hpp"

namespace capstan::shmem {

struct Reading {
  // Entries later than this are not read.
  Instant horizon = Instant::infinity();
  // Also show what open transactions are writing. Otherwise only present rows are shown.
  bool uncommitted = false;
  // How many entries the caller expects to want.
  size_t expected = 1;
  TrackRules rules = {};
  // The caller means to take all that it expects, and leaves what other such readers have reserved to them.
  bool reserves = false;
  // Entries earlier than this are not read.
  Instant start = Instant::minus_infinity();
};

// What only the reader's caller can know of a track.
struct Verdict {
  std::optional<Block> block = {};
  std::optional<Hold> hold = {};
  Service service = {};
};

enum class IfUnknown { start_lane, go_without };

class TrackReader : Pinned {
 public:
  TrackReader(PlacedTable& table, const PlaceIndex& index, const LaneId& id, const Track& track,
              const Reading& reading);

  // Returns false if the store does not know the lane: then the whole track is read, and nothing is published.
  bool use_shared_hints(IfUnknown if_unknown);

  // The position of the next index entry, live or not, within the horizon.
  std::optional<Position> peek();
  // After peek: reserves up to that many of the next entries that come before `end`.
  // False if another reader has some of them. Those are then left out, so peek again.
  bool try_reserve(size_t wanted, Position end);
  pg::Sighting pop(const pg::Moment* since);
  // The entry just popped has since been deleted or moved by this transaction.
  void mark_departed();

  // Once peek has run out: the open transaction that all the live entries it met depend on, if there is one.
  std::optional<OpenWriter> sole_writer();

  void publish(const Verdict& verdict = {});

  [[nodiscard]] const LaneId& id() const { return id_; }
  [[nodiscard]] Stripe stripe() const { return stripe_; }
  [[nodiscard]] const Track& track() const { return track_; }
  [[nodiscard]] Instant next_due() const { return next_due_; }
  [[nodiscard]] bool passed_own_departure() const { return passed_own_departure_; }
  [[nodiscard]] bool has_passed_gone() const { return gone_unpublished_ > 0; }
  [[nodiscard]] bool passed_open_writer() const { return passed_open_writer_; }
  // An unhinted read that passed this many dead entries is worth a hint next time.
  [[nodiscard]] bool wants_hints() const;

 private:
  // Neighbouring live entries that depend on the same open transaction, or on none.
  struct Stretch {
    Span span;
    size_t entries = 0;
    size_t gone_before = 0;
  };

  [[nodiscard]] size_t first_chunk_size() const;
  bool enter_span();
  void read_chunk();
  void leave_out(const Span& reserved);
  void note_examined_through(Position last);
  void note_writer(OpenWriter writer);
  void settle_popped();
  void close_stretch();

  PlacedTable& table_;
  const PlaceIndex& index_;
  LaneId id_;
  Track track_;
  Stripe stripe_;
  const Reading& reading_;

  std::optional<uint64_t> since_;
  pg::Vector<Span, 4> spans_;
  size_t span_ = 0;
  // Where the current span's index entries continue, and where its unpublished part begins.
  std::optional<Position> unread_;
  std::optional<Position> unreported_;
  pg::Vector<pg::PlacedTid, 8> chunk_;
  size_t next_ = 0;
  size_t first_unreserved_ = 0;
  size_t chunk_size_;
  Instant next_due_ = Instant::infinity();

  bool passed_open_writer_ = false;
  bool has_published_ = false;
  bool passed_own_departure_ = false;
  // With no xid if there are several, or settled entries too.
  std::optional<OpenWriter> writer_;
  std::optional<Span> popped_;
  Stretch stretch_;
  size_t gone_since_stretch_ = 0;
  size_t gone_unpublished_ = 0;
  pg::Vector<Span, 4> examined_;
  pg::Vector<Span, 4> kept_;
};

}  // namespace capstan::shmem
