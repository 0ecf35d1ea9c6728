#include "shmem/hints/cursor.hpp"

#include "pg/guard.hpp"
#include "pg/process/shared_memory.hpp"

namespace capstan::shmem {
namespace {

// Fewer tracks are cheaper to look at than their transaction is to ask about.
constexpr size_t kTracksWorthHolding = 16;

constexpr size_t kManyOpenTracks = 64;
// Tracks that were opened and gave nothing.
constexpr size_t kWasteWorthASurvey = 256;

constexpr auto kWorseRank = [](const auto& left, const auto& right) { return right.rank < left.rank; };

}  // namespace

bool Cursor::is_known(PlacedTable& table, const Lane& lane, uint64_t view) {
  const LaneId id{table.storage_id(), lane, view};
  bool known = false;
  with_hints(stripe_of(id), [&](HintStore& hints) { known = hints.is_known(id); });
  return known;
}

void Cursor::make_known(PlacedTable& table, const Lane& lane) {
  const LaneId id{table.storage_id(), lane};
  // Replay adds entries without covering them.
  if (!pg::in_recovery()) with_hints(stripe_of(id), [&](HintStore& hints) { hints.start(id); });
}

Cursor::Cursor(PlacedTable& table, const Reading& reading) : table_(table), reading_(reading) {
  // An entry that moves while this reads may be missed at its new place, so it still counts at its old one.
  if (reading.uncommitted) start_.emplace();
  table.flush();
}

Cursor::~Cursor() {
  try {
    if (std::uncaught_exceptions() == 0) close_all();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): hints that are not published cost only time
  }
  if (!reading_.reserves || listers_.empty()) return;
  // Such a cursor reads the lanes of one subject.
  with_hints(listers_.front().stripe(), [](HintStore& hints) { hints.end_reservations(pg::own_process()); });
}

void Cursor::close_all() {
  if (current_.reader) open_.push_back(std::move(current_));
  if (!turns_.empty()) {
    const auto turn_of = [this](const OpenTrack& open) {
      const auto turn = turns_.find(open.rank.track.partition);
      return turn == turns_.end() ? 0 : turn->second.number;
    };
    std::ranges::sort(open_, {}, turn_of);
  }
  for (OpenTrack& track : open_) close(track);
}

void Cursor::add_lane(const LaneToRead& lane) {
  const auto add = [&](Stripe stripe) { listers_.emplace_back(table_, lane, stripe, reading_, skipped_partitions_); };
  if (!is_spread(lane.lane)) return add(stripe_of({table_.storage_id(), lane.lane}));
  for (size_t stripe = 0; stripe < stripe_count(); ++stripe) add(Stripe{stripe});
}

Instant Cursor::next_due() const {
  Instant first = next_due_;
  for (const TrackLister& lister : listers_) first = std::min(first, lister.next_due());
  return first;
}

bool Cursor::passed_open_writer() const {
  return passed_open_writer_ || std::ranges::any_of(listers_, &TrackLister::passed_holder);
}

bool Cursor::passed_own_departure() const {
  return passed_own_departure_ || std::ranges::any_of(listers_, &TrackLister::passed_own_departure);
}

// Every claim asks for lapsed leases, and there are mostly none.
bool Cursor::is_beyond_horizon(const Lane& lane, const Track& track) {
  if (reading_.horizon == Instant::infinity()) return false;
  const LaneId id{table_.storage_id(), lane};
  std::optional<Instant> earliest;
  with_hints(stripe_of(id, track), [&](HintStore& hints) { earliest = hints.earliest(id, track); });
  if (!earliest || *earliest <= reading_.horizon) return false;
  next_due_ = std::min(next_due_, *earliest);
  return true;
}

std::unique_ptr<TrackReader> Cursor::open(const PlaceIndex& index, const LaneId& id, const Track& track,
                                          IfUnknown if_unknown) {
  auto reader = std::make_unique<TrackReader>(table_, index, id, track, reading_);
  reader->use_shared_hints(if_unknown);
  return reader;
}

void Cursor::add_track(const PlaceIndex& index, const Lane& lane, const Track& track) {
  if (is_beyond_horizon(lane, track)) return;
  enqueue({{0, track, {}}, open(index, {table_.storage_id(), lane}, track, IfUnknown::start_lane)});
}

void Cursor::add_short_lane(const PlaceIndex& index, const Lane& lane) {
  enqueue({.rank = {},
           .reader = open(index, {table_.storage_id(), lane}, {}, IfUnknown::go_without),
           .is_short_lane = true});
}

bool Cursor::try_survey(TrackLister& lister) {
  // Turns follow the order of the index by themselves.
  if (!judge_ || reading_.rules.takes_turns || (lister.id().lane.zone & kByPartition) == 0) return false;
  if (opened_ < taken_ + kWasteWorthASurvey || !lister.is_being_folded()) return false;
  survey(table_, lister, reading_, *judge_);
  judge_.reset();
  lister.return_to_shared_store();
  return true;
}

// A listed rank is a lower bound, so a track is opened only when it might beat the best open one.
bool Cursor::open_better_track() {
  TrackLister* best_lister = nullptr;
  const Rank* best = open_.empty() ? nullptr : &open_.front().rank;
  for (TrackLister& lister : listers_) {
    const Rank* rank = lister.peek();
    if (rank == nullptr || (best != nullptr && *best < *rank)) continue;
    best = rank;
    best_lister = &lister;
  }
  if (best_lister == nullptr) return false;

  if (try_survey(*best_lister)) return true;
  const std::optional<ListedTrack> listed = best_lister->pop();
  if (!listed) return true;
  ++opened_;
  enqueue({{listed->rank.turn, listed->track, {}},
           open(best_lister->index(), best_lister->id(), listed->track, IfUnknown::go_without),
           listed->served,
           listed->floor});
  return true;
}

void Cursor::enqueue(OpenTrack track) {
  const std::optional<Position> position = track.reader->peek();
  passed_own_departure_ |= track.reader->passed_own_departure();
  passed_open_writer_ |= track.reader->passed_open_writer();
  if (!position) return close_finished(track);
  const Precedence precedence = std::max(Precedence{track.reader->track().priority, *position}, track.floor);
  track.rank.track.priority = precedence.priority;
  track.rank.position = precedence.position;
  // It may stay open for long. Meanwhile the store should not fold it, or list it again, by a rank that is out of date.
  if (open_.size() >= kManyOpenTracks && track.reader->has_passed_gone()) track.reader->publish();
  open_.push_back(std::move(track));
  std::ranges::push_heap(open_, kWorseRank);
}

void Cursor::close_finished(OpenTrack& track) {
  TrackReader& reader = *track.reader;
  // Only lanes with priorities have any number of tracks to list, and nobody reads what is uncommitted in them.
  const std::optional<OpenWriter> writer =
      (reader.id().lane.zone & kByPriority) != 0 ? reader.sole_writer() : std::nullopt;
  if (!writer) return close(track);
  close(track, {.hold = Hold{*writer, reader.next_due(), ++tracks_with_sole_writer_ >= kTracksWorthHolding}});
}

void Cursor::close(OpenTrack& track, Verdict verdict) {
  const std::unique_ptr<TrackReader> reader = std::move(track.reader);
  verdict.service = track.service;
  reader->publish(verdict);
  next_due_ = std::min({next_due_, reader->next_due(), verdict.block ? verdict.block->until : Instant::infinity()});
  if (track.is_short_lane && reader->wants_hints()) make_known(table_, reader->id().lane);
}

// Only what this cursor is sure to come to next: others would pass over the rest for entries that rank lower.
bool Cursor::try_reserve() {
  Position end = Position::last_at(reading_.horizon);
  const auto stop_before = [&](const Rank* rival) {
    if (rival != nullptr && rival->track.priority == current_.rank.track.priority) end = std::min(end, rival->position);
  };
  if (!open_.empty()) stop_before(&open_.front().rank);
  for (TrackLister& lister : listers_) stop_before(lister.peek());
  const bool is_reserved = current_.reader->try_reserve(reading_.expected - std::min(taken_, reading_.expected), end);
  passed_reservation_ |= !is_reserved;
  return is_reserved;
}

pg::Sighting* Cursor::next() {
  for (;;) {
    pg::check_interrupts();
    if (current_.reader) enqueue(std::move(current_));
    if (open_better_track()) continue;
    if (open_.empty()) return nullptr;
    std::ranges::pop_heap(open_, kWorseRank);
    current_ = std::move(open_.back());
    open_.pop_back();

    const auto turn = turns_.find(current_.rank.track.partition);
    if (turn != turns_.end() && std::exchange(current_.rank.turn, turn->second.number) != turn->second.number) continue;

    if (reading_.reserves && !try_reserve()) continue;

    rank_ = current_.rank;
    sighting_ = current_.reader->pop(start_ ? &*start_ : nullptr);
    const pg::Presence presence = sighting_.presence;
    if (presence == pg::Presence::present ||
        (start_ && presence != pg::Presence::gone && presence != pg::Presence::left)) {
      return &sighting_;
    }
    sighting_.row.discard();
  }
}

void Cursor::took() {
  ++taken_;
  current_.reader->mark_departed();
}

void Cursor::count_claim(uint32_t weight, bool for_real) {
  if (!reading_.rules.takes_turns) return;
  Turn& turn = turns_.try_emplace(rank_.track.partition, Turn{rank_.turn, current_.served}).first->second;
  if (++turn.served >= weight) turn = {++latest_turn_, 0};
  current_.rank.turn = turn.number;
  if (for_real) current_.service = {current_.service.claims + 1, weight};
}

void Cursor::skip_track(std::optional<Instant> blocked_until) {
  close(current_, {.block = blocked_until ? std::optional(Block{*blocked_until}) : std::nullopt});
}

void Cursor::skip_track_below(Precedence floor, Instant blocked_until) {
  close(current_, {.block = Block{.until = blocked_until, .floor = floor}});
}

void Cursor::skip_partition(std::optional<Instant> blocked_until) {
  skipped_partitions_.insert(rank_.track.partition);
  close(current_, {.block = blocked_until ? std::optional(Block{*blocked_until, true}) : std::nullopt});
}

}  // namespace capstan::shmem
