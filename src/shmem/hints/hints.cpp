#include "shmem/hints/hints.hpp"

#include <bit>

#include "pg/call/call.hpp"
#include "shmem/hints/stripes.hpp"

namespace capstan::shmem {
namespace {

constexpr size_t kWritesPerFlush = 32;
// A row has no more places than this, so the previous row's are among the last ones noted.
constexpr size_t kPlacesPerRow = 7;

}  // namespace

PlacedTable::PlacedTable(pg::Table& table, pg::Access access, std::span<const PlaceIndex> indexes)
    : OpenTable(table, access), indexes_(indexes) {
  // Attaching can fail, and the destructor must not.
  stripe_count();
}

PlacedTable::~PlacedTable() {
  // Otherwise the writes are about to be rolled back.
  if (std::uncaught_exceptions() == 0) flush();
}

void PlacedTable::note(const pg::Row& row) {
  for (const PlaceIndex& index : indexes_) {
    const std::optional<Place> place = row.get(index.column);
    if (!place) continue;
    const Span span{place->position, place->position};
    const auto recent = writes_.end() - static_cast<ptrdiff_t>(std::min(writes_.size(), kPlacesPerRow));
    const auto near = std::find_if(recent, writes_.end(), [&](const Write& write) {
      return write.lane == place->lane && write.track == place->track && are_near(write.span, span);
    });
    if (near == writes_.end()) {
      writes_.push_back({place->lane, place->track, span});
    } else {
      near->span.absorb(span);
    }
  }
  if (writes_.size() >= kWritesPerFlush) flush();
}

void PlacedTable::note_change(uint64_t subject, uint64_t partition) {
  if (changes_.empty() || changes_.back() != std::pair(subject, partition)) changes_.emplace_back(subject, partition);
  if (changes_.size() >= kWritesPerFlush) flush();
}

void PlacedTable::flush() {
  write_held_entries();
  if (writes_.empty() && changes_.empty()) return;
  const uint64_t storage = storage_id();
  const auto stripe_of_write = [&](const Write& write) { return stripe_of({storage, write.lane}, write.track); };
  uint64_t stripes = 0;
  const auto mark = [&](Stripe stripe) { stripes |= uint64_t{1} << static_cast<size_t>(stripe); };
  for (const Write& write : writes_) mark(stripe_of_write(write));
  for (const auto& change : changes_) mark(stripe_of(storage, change.first));
  for (const bool is_shared = std::has_single_bit(stripes); stripes != 0; stripes &= stripes - 1) {
    const Stripe stripe{static_cast<size_t>(std::countr_zero(stripes))};
    with_hints(stripe, [&](HintStore& hints) {
      for (const Write& write : writes_) {
        if (is_shared || stripe_of_write(write) == stripe)
          hints.note_write({storage, write.lane}, write.track, write.span);
      }
      for (const auto& [subject, partition] : changes_) {
        if (is_shared || stripe_of(storage, subject) == stripe) hints.note_change(storage, subject, partition);
      }
    });
  }
  writes_.clear();
  changes_.clear();
}

void PlacedTable::insert(pg::Row& row) {
  OpenTable::insert(row);
  note(row);
}

void PlacedTable::insert(std::span<pg::Row* const> rows) {
  OpenTable::insert(rows);
  for (const pg::Row* row : rows) note(*row);
}

void PlacedTable::update(pg::Row& row) {
  OpenTable::update(row);
  note(row);
}

bool PlacedTable::try_update(pg::Row& row) {
  if (!OpenTable::try_update(row)) return false;
  note(row);
  return true;
}

void PlacedTable::scan_lane(const PlaceIndex& index, const Lane& lane, FunctionRef<bool(pg::Row&)> visit) {
  scan(index.index,
       {.at_least = pg::to_value(PlaceKey::before(lane).bytes()),
        .at_most = pg::to_value(PlaceKey::after(lane).bytes())},
       visit);
}

// The trigger for rows that the library did not write. It fires after the row has its index entries.
CAPSTAN_ENTRY_POINT(note_outside_write, pg::Frame::passive) {
  const uint64_t storage = pg::storage_id_of(call.trigger_table());
  with_each_stripe([&](HintStore& hints) { hints.forget(storage); });
}

}  // namespace capstan::shmem
