// The tables whose writes keep the hints true.
#pragma once

#include "core/hints/span.hpp"
#include "pg/storage/table.hpp"

namespace capstan::shmem {

// A bytea column of places, and the index on it: partial, WHERE the column IS NOT NULL, unless it is NOT NULL.
struct PlaceIndex {
  const pg::Index& index;
  pg::Column<std::optional<Place>> column;
};

// An OpenTable for a table that a Cursor reads. Every insert and update of such a table must go through here.
// Rows that arrive by COPY or replication fire a trigger of src/safeguard/triggers.sql instead.
class PlacedTable : private pg::OpenTable {
 public:
  PlacedTable(pg::Table& table, pg::Access access, std::span<const PlaceIndex> indexes);
  ~PlacedTable();

  using OpenTable::batch_index_writes;
  using OpenTable::contains;
  using OpenTable::find;
  using OpenTable::has_written;
  using OpenTable::inspect;
  using OpenTable::lock;
  using OpenTable::read_places;
  using OpenTable::remove;
  using OpenTable::scan;
  using OpenTable::scan_dirty;
  using OpenTable::storage_id;
  using OpenTable::try_remove;
  using OpenTable::wait_for_row;

  void insert(pg::Row& row);
  void insert(std::span<pg::Row* const> rows);
  void update(pg::Row& row);
  [[nodiscard]] bool try_update(pg::Row& row);

  // Visits the committed rows of a lane, or of several if it has fewer words than its zone, without hints.
  void scan_lane(const PlaceIndex& index, const Lane& lane, FunctionRef<bool(pg::Row&)> visit);

  // Unblocks the partition's tracks in the lanes of this subject.
  void note_change(uint64_t subject, uint64_t partition);

  // Writes reach the hints in batches: at the latest here, when a Cursor starts, and when the table is closed.
  void flush();

 private:
  struct Write {
    Lane lane;
    Track track;
    Span span;
  };

  void note(const pg::Row& row);

  std::span<const PlaceIndex> indexes_;
  pg::Vector<Write, 4> writes_;
  pg::Vector<std::pair<uint64_t, uint64_t>, 2> changes_;
};

}  // namespace capstan::shmem
