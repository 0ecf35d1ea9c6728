#include "shmem/hints/track_reader.hpp"

#include "pg/catalog/settings.hpp"
#include "pg/process/shared_memory.hpp"

namespace capstan::shmem {
namespace {

constexpr size_t kLargestChunk = 256;
// Passing this many dead entries costs about as much as descending the index again.
constexpr size_t kGoneWorthSkipping = 8;
constexpr size_t kGoneWorthHinting = 32;
// Shorter stretches are cheaper to look at than their transaction is to ask about.
constexpr size_t kEntriesWorthHolding = 16;
// Far longer than it takes to claim a chunk.
constexpr Duration kReservationTime = Duration::milliseconds(50);

// A batch that this transaction took. Unless its commit says that it is gone, the next reader must look at all of it.
struct Departure {
  LaneId id;
  Track track;
  pg::Xid xid = 0;
};
std::optional<Departure> latest_departure;

void confirm_departure(pg::Ending ending) noexcept {
  if (!latest_departure || ending == pg::Ending::subcommit) return;
  const Departure departure = *std::exchange(latest_departure, std::nullopt);
  if (ending != pg::Ending::commit) return;
  with_hints(stripe_of(departure.id, departure.track),
             [&](HintStore& hints) { hints.confirm_departure(departure.id, departure.track, departure.xid); });
}

}  // namespace

TrackReader::TrackReader(PlacedTable& table, const PlaceIndex& index, const LaneId& id, const Track& track,
                         const Reading& reading)
    : table_(table),
      index_(index),
      id_(id),
      track_(track),
      stripe_(stripe_of(id, track)),
      reading_(reading),
      spans_(1, Span::everything()),
      chunk_size_(first_chunk_size()) {}

size_t TrackReader::first_chunk_size() const {
  return std::min((id_.lane.zone & kByPartition) != 0 ? 4 : reading_.expected + 4, kLargestChunk);
}

bool TrackReader::use_shared_hints(IfUnknown if_unknown) {
  spans_.clear();
  const auto copy = [&](HintStore& hints) {
    since_ = hints.copy_spans(id_, track_, [&](const Span& span) { spans_.push_back(span); });
  };
  with_hints(stripe_, copy);
  // Replay adds entries without covering them.
  if (!since_ && if_unknown == IfUnknown::start_lane && !pg::in_recovery()) {
    with_hints(stripe_, [&](HintStore& hints) {
      hints.start(id_);
      copy(hints);
    });
  }
  if (!since_) spans_.push_back(Span::everything());
  if (reading_.start != Instant::minus_infinity())
    uncover(spans_, Position::first(), Position::first_at(reading_.start).previous());
  return since_.has_value();
}

bool TrackReader::enter_span() {
  for (; span_ < spans_.size(); ++span_) {
    const Span& span = spans_[span_];
    if (span.first.at > reading_.horizon) {
      next_due_ = span.first.at;
      return false;
    }
    const pg::Xid holder = span.hold.xid;
    const bool is_own = holder != 0 && pg::is_own(holder);
    passed_own_departure_ |= is_own && span.hold.departed != 0;
    if (is_own ? span.hold.departed != 0 : holder != 0 && !reading_.uncommitted && pg::is_running(holder)) {
      note_writer(span.hold);
      passed_open_writer_ = true;
      continue;
    }
    unread_ = unreported_ = span.first;
    // What lies between two spans is dead, and may be a lot.
    gone_since_stretch_ = kGoneWorthSkipping + 1;
    return true;
  }
  return false;
}

void TrackReader::read_chunk() {
  // A long dead stretch is published piece by piece, before the log of writes can overtake this reader.
  if (since_ && gone_unpublished_ >= kLargestChunk / 2) publish();
  chunk_.clear();
  next_ = first_unreserved_ = 0;
  const bool reached_end =
      table_.read_places(index_.index, Place{id_.lane, track_, *unread_}.encode(),
                         Place{id_.lane, track_, spans_[span_].last}.encode(), chunk_size_, chunk_);
  unread_ = reached_end ? std::nullopt : std::optional(chunk_.back().place.position.next());
  chunk_size_ = std::min(2 * chunk_size_, kLargestChunk);
}

bool TrackReader::try_reserve(size_t wanted, Position end) {
  if (!since_ || next_ < first_unreserved_) return true;
  const std::span<const pg::PlacedTid> rest(chunk_.data() + next_, std::min(chunk_.size() - next_, wanted));
  const auto is_before_end = [&](const pg::PlacedTid& entry) { return entry.place.position < end; };
  const size_t count = std::ranges::partition_point(rest, is_before_end) - rest.begin();
  first_unreserved_ = next_ + count;
  if (count < kEntriesWorthHolding) return true;

  const Instant now = pg::real_now();
  const Span stretch{rest.front().place.position, rest[count - 1].place.position};
  const Reservation own{id_, track_, stretch, pg::own_process(), now + kReservationTime};
  std::optional<Span> in_the_way;
  with_hints(stripe_, [&](HintStore& hints) { in_the_way = hints.reserve(own, now); });
  if (in_the_way) leave_out(*in_the_way);
  return !in_the_way;
}

// Drops the rest of the chunk, and goes on from there with spans of its own that lack the reserved stretch.
void TrackReader::leave_out(const Span& reserved) {
  const Position unexamined = chunk_[next_].place.position;
  settle_popped();
  note_writer({});
  if (*unreported_ < unexamined) note_examined_through(unexamined.previous());
  spans_[span_].first = unexamined;
  spans_.erase(spans_.begin(), spans_.begin() + static_cast<ptrdiff_t>(std::exchange(span_, 0)));
  uncover(spans_, reserved.first, reserved.last);
  chunk_.clear();
  next_ = 0;
  unread_ = unreported_ = std::nullopt;
  chunk_size_ = first_chunk_size();
}

std::optional<Position> TrackReader::peek() {
  while (next_ == chunk_.size()) {
    if (unread_) {
      read_chunk();
      continue;
    }
    if (unreported_) note_examined_through(spans_[span_++].last);
    unreported_.reset();
    if (!enter_span()) return std::nullopt;
  }
  const Position position = chunk_[next_].place.position;
  if (position.at <= reading_.horizon) return position;
  next_due_ = position.at;
  return std::nullopt;
}

pg::Sighting TrackReader::pop(const pg::Moment* since) {
  settle_popped();
  const pg::PlacedTid& entry = chunk_[next_++];
  pg::Sighting sighting =
      table_.inspect(entry.tid, since, reading_.uncommitted ? pg::Presence::just_left : pg::Presence::present);
  passed_own_departure_ |= sighting.presence == pg::Presence::left;
  // Vacuum may have given the slot to another row since the index was read.
  if (sighting.row.is_loaded() && sighting.row.get(index_.column) != entry.place)
    sighting.presence = pg::Presence::gone;

  if (sighting.presence == pg::Presence::gone) {
    ++gone_since_stretch_;
    ++gone_unpublished_;
  } else {
    passed_open_writer_ |= sighting.xid != 0;
    // What arrives in a subtransaction shows only when the whole transaction commits.
    const pg::Xid writer = sighting.presence == pg::Presence::arriving ? pg::top_xid_of(sighting.xid) : sighting.xid;
    popped_ = {entry.place.position, entry.place.position, {writer, sighting.presence == pg::Presence::left}};
  }
  return sighting;
}

void TrackReader::mark_departed() {
  static bool listening = false;
  if (!listening) pg::listen_for_endings(confirm_departure);
  listening = true;
  if (popped_) popped_->hold = {pg::own_xid(), true};
  if (stretch_.entries + 1 == kEntriesWorthHolding) latest_departure = {id_, track_, pg::own_xid()};
}

void TrackReader::note_writer(OpenWriter writer) {
  writer_ = writer_.value_or(writer) == writer ? writer : OpenWriter{};
}

std::optional<OpenWriter> TrackReader::sole_writer() {
  settle_popped();
  return writer_ && writer_->xid != 0 ? writer_ : std::nullopt;
}

void TrackReader::settle_popped() {
  if (!popped_) return;
  note_writer(popped_->hold);
  if (stretch_.entries == 0 || stretch_.span.hold != popped_->hold || gone_since_stretch_ > kGoneWorthSkipping) {
    close_stretch();
    stretch_ = {*popped_, 0, gone_since_stretch_};
  }
  stretch_.span.last = popped_->last;
  ++stretch_.entries;
  gone_since_stretch_ = 0;
  popped_.reset();
}

void TrackReader::close_stretch() {
  if (stretch_.entries == 0) return;
  if (stretch_.entries < kEntriesWorthHolding) stretch_.span.hold = {};
  if (!kept_.empty() && kept_.back().hold == stretch_.span.hold && stretch_.gone_before <= kGoneWorthSkipping) {
    kept_.back().last = stretch_.span.last;
  } else {
    kept_.push_back(stretch_.span);
  }
  stretch_ = {};
}

void TrackReader::note_examined_through(Position last) {
  settle_popped();
  examined_.push_back({*unreported_, last});
}

void TrackReader::publish(const Verdict& verdict) {
  if (!since_) return;
  if (unreported_) {
    const std::optional<Position> unexamined = next_ < chunk_.size() ? chunk_[next_].place.position : unread_;
    if (!unexamined) {
      note_examined_through(spans_[span_].last);
    } else if (*unreported_ < *unexamined) {
      note_examined_through(unexamined->previous());
      unreported_ = unexamined;
    }
  }
  settle_popped();
  close_stretch();
  if (examined_.empty() && !verdict.block && !verdict.hold && verdict.service.claims == 0) return;

  const Findings findings{.since = *since_,
                          .examined = {examined_.data(), examined_.size()},
                          .kept = {kept_.data(), kept_.size()},
                          .block = verdict.block,
                          // Writes that an earlier publish has covered again were not read.
                          .hold = has_published_ ? std::nullopt : verdict.hold,
                          .service = verdict.service,
                          .rules = reading_.rules};
  with_hints(stripe_, [&](HintStore& hints) { since_ = hints.publish(id_, track_, findings); });
  has_published_ = true;
  examined_.clear();
  kept_.clear();
  gone_unpublished_ = 0;
}

bool TrackReader::wants_hints() const { return !since_ && gone_unpublished_ >= kGoneWorthHinting; }

}  // namespace capstan::shmem
