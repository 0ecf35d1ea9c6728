#include "shmem/hints/audit.hpp"

#include "pg/catalog/settings.hpp"
#include "shmem/hints/stripes.hpp"

namespace capstan::shmem {
namespace {

constexpr size_t kChunk = 128;
// What a descent of an index counts as.
constexpr size_t kEntriesPerDescent = 8;

std::vector<PlaceIndex> place_indexes_of(const pg::Table& table) {
  std::vector<PlaceIndex> found;
  for (const pg::Index& index : table.indexes()) {
    if (!index.plain) continue;
    const pg::AnyColumn& key = table.columns()[index.plain->columns.front()];
    if (key.type() == pg::Type::bytea) found.push_back({index, {key.number, key.name}});
  }
  return found;
}

PlaceKey key_after(Place place, Position position) {
  if (position == Position::last()) return PlaceKey::after(place.lane, place.track);
  place.position = position.next();
  return place.encode();
}

}  // namespace

// The audit's work on one table, while that is open.
class Audit::Step : Pinned {
 public:
  Step(Audit& audit, pg::Table& table, IsWronglyBlocked is_wrongly_blocked)
      : audit_(audit), table_(table, pg::Access::read), is_wrongly_blocked_(is_wrongly_blocked) {}

  // Returns false once there are no more lanes.
  bool check_lanes(std::span<const PlaceIndex> indexes, size_t limit) {
    while (entries_read_ < limit) {
      if (!audit_.from_) {
        if (!audit_.lane_ || ++audit_.index_ == indexes.size()) {
          audit_.lane_ = next_known_lane(audit_.lane_);
          audit_.index_ = 0;
        }
        if (!audit_.lane_) return false;
        audit_.from_ = PlaceKey::before(*audit_.lane_);
      }
      audit_.from_ = check_chunk(indexes[audit_.index_], *audit_.lane_, *audit_.from_);
    }
    return true;
  }

  [[nodiscard]] size_t entries_read() const { return entries_read_; }
  [[nodiscard]] size_t faults() const { return faults_; }

 private:
  [[nodiscard]] std::optional<Lane> next_known_lane(const std::optional<Lane>& after) const {
    std::optional<Lane> first;
    with_each_stripe([&](HintStore& hints) {
      const std::optional<Lane> next = hints.next_known_lane(table_.storage_id(), after);
      if (next && (!first || *next < *first)) first = next;
    });
    return first;
  }

  // Returns where to go on in the lane.
  std::optional<PlaceKey> check_chunk(const PlaceIndex& index, const Lane& lane, const PlaceKey& from) {
    const pg::Scratch scratch;
    pg::Vector<pg::PlacedTid, 8> entries;
    const bool reached_end = table_.read_places(index.index, from, PlaceKey::after(lane), kChunk, entries);
    entries_read_ += entries.size() + kEntriesPerDescent;
    Coverage coverage;
    for (size_t i = 0; i < entries.size(); ++i) {
      const Place& place = entries[i].place;
      if (i == 0 || place.track != entries[i - 1].place.track || coverage.through < place.position)
        coverage = look_up(place);
      if (!coverage.through) {
        check_uncovered(index, entries[i]);
      } else if (coverage.blocked_until > now_ && place.track != checked_track_) {
        check_blocked(index, entries[i]);
      }
    }
    if (reached_end) return std::nullopt;
    return key_after(entries.back().place, coverage.through.value_or(entries.back().place.position));
  }

  // A writer covers a row before it commits, and nobody uncovers it until it is gone. So a row that is there both
  // before and after a look at the hints must be covered at that look.
  void check_uncovered(const PlaceIndex& index, const pg::PlacedTid& entry) {
    if (!settled_row(index, entry)) return;
    if (look_up(entry.place).through || !settled_row(index, entry)) return;
    const Place& place = entry.place;
    with_hints_of(place, [&](HintStore& hints) {
      hints.note_write({table_.storage_id(), place.lane}, place.track, {place.position, place.position});
    });
    ++faults_;
  }

  // Whoever frees a partition unblocks it before committing, so here too the rows are read first.
  void check_blocked(const PlaceIndex& index, const pg::PlacedTid& entry) {
    const std::optional<pg::Row> row = settled_row(index, entry);
    if (!row) return;
    checked_track_ = entry.place.track;
    entries_read_ += kEntriesPerDescent;
    const auto is_blocked_and_free = [&] {
      const Coverage coverage = look_up(entry.place);
      return coverage.blocked_until > pg::now() && is_wrongly_blocked_(*row, coverage.rules) &&
             look_up(entry.place).blocked_until > pg::now();
    };
    // Twice, since the partition may have been freed and filled again in between.
    if (!is_blocked_and_free()) return;
    if (!is_blocked_and_free()) return;
    with_hints_of(entry.place, [&](HintStore& hints) {
      hints.note_change(table_.storage_id(), entry.place.lane.subject, entry.place.track.partition);
    });
    ++faults_;
  }

  // The row, if it is committed and no transaction is changing it.
  std::optional<pg::Row> settled_row(const PlaceIndex& index, const pg::PlacedTid& entry) {
    const pg::Sighting found = table_.inspect(entry.tid, nullptr, pg::Presence::present);
    if (found.presence != pg::Presence::present || found.row.get(index.column) != entry.place) return std::nullopt;
    return found.row;
  }

  void with_hints_of(const Place& place, FunctionRef<void(HintStore&)> body) const {
    with_hints(stripe_of({table_.storage_id(), place.lane}, place.track), body);
  }

  [[nodiscard]] Coverage look_up(const Place& place) const {
    Coverage coverage;
    with_hints_of(place, [&](HintStore& hints) {
      coverage = hints.coverage({table_.storage_id(), place.lane}, place.track, place.position);
    });
    return coverage;
  }

  Audit& audit_;
  pg::OpenTable table_;
  IsWronglyBlocked is_wrongly_blocked_;
  Instant now_ = pg::now();
  std::optional<Track> checked_track_;
  size_t entries_read_ = 0;
  size_t faults_ = 0;
};

Audit::Progress Audit::advance(size_t entries, IsWronglyBlocked is_wrongly_blocked) {
  Progress progress;
  for (; table_ < pg::all_tables().size(); ++table_) {
    pg::Table& table = *pg::all_tables()[table_];
    const std::vector<PlaceIndex> indexes = place_indexes_of(table);
    if (indexes.empty()) continue;
    Step step(*this, table, is_wrongly_blocked);
    const bool has_more = step.check_lanes(indexes, entries);
    progress.faults += step.faults();
    if (has_more) return progress;
    entries -= std::min(entries, step.entries_read());
  }
  table_ = 0;
  progress.finished_round = true;
  return progress;
}

}  // namespace capstan::shmem
