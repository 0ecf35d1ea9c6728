// What the table_*.cpp files share: the catalog's view of a table, and an open index.
#pragma once

#include "pg/storage/leaves.hpp"
#include "pg/storage/table.hpp"
#include "pg/storage/tuple_former.hpp"

extern "C" {
#include <access/genam.h>
#include <access/heapam.h>
#include <access/htup_details.h>
#include <access/xact.h>
#include <storage/bufmgr.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
}

namespace capstan::pg {

struct IndexLayout {
  Oid oid = InvalidOid;
  // A B-tree whose entries can be made without the executor.
  bool is_plain = false;
  // If it is plain: whether its first column is a bytea.
  bool is_on_places = false;
  // If that is all its predicate says: the column that must not be NULL.
  std::optional<int> required_column;
  mutable RecentLeaves read_leaves = {};
  mutable RecentLeaves written_leaves = {};
};

struct TableLayout {
  std::vector<IndexLayout> indexes;
  // By Index::number: which of those serves as it.
  std::vector<std::optional<size_t>> serving;
  mutable TupleFormer former;
  // The page that this session read last, and the buffer that may still hold it.
  mutable BlockNumber latest_block = InvalidBlockNumber;
  mutable Buffer latest_buffer = InvalidBuffer;

  // Locks and opens the table, and brings its cached layout up to date.
  static Relation open(Table& table, LOCKMODE mode, std::shared_ptr<const TableLayout>& layout);
  static void invalidate(Datum argument, Oid relation);
};

struct OpenTable::OpenIndex {
  Relation relation;
  const IndexLayout* layout;
  // Kept for the next look-up, since starting a scan costs more than a descent.
  IndexScanDesc idle_scan;
  IndexTuple* held;
  size_t held_count;
};

// OpenTable::read_places, going forward.
bool read_leaves(Relation table, Relation index, RecentLeaf& recent, Bytes low, Bytes high, size_t limit,
                 Vector<PlacedTid, 8>& places);

// The same going backward, if that takes only one leaf. Otherwise it returns nothing and adds nothing.
std::optional<bool> read_last_leaf(Relation table, Relation index, RecentLeaf& recent, Bytes low, Bytes high,
                                   size_t limit, Vector<PlacedTid, 8>& places);

// The first column of an entry that has no NULLs.
inline Bytes place_bytes_of(IndexTuple entry) {
  auto* value = reinterpret_cast<varlena*>(reinterpret_cast<char*>(entry) + IndexInfoFindDataOffset(entry->t_info));
  // An index copies a value as its row has it, and even one this short may be compressed there.
  if (VARATT_IS_COMPRESSED(value)) [[unlikely]] {
    value = guard([&] { return pg_detoast_datum_packed(value); });
  }
  return {reinterpret_cast<const unsigned char*>(VARDATA_ANY(value)), VARSIZE_ANY_EXHDR(value)};
}

// Pins a buffer if it still holds this block, which spares the look-up.
inline bool try_pin_again(Relation relation, BlockNumber block, Buffer buffer) {
#if PG_VERSION_NUM >= 160000
  return buffer != InvalidBuffer && ReadRecentBuffer(relation->rd_locator, MAIN_FORKNUM, block, buffer);
#else
  return buffer != InvalidBuffer && ReadRecentBuffer(relation->rd_node, MAIN_FORKNUM, block, buffer);
#endif
}

inline Tid to_tid(const ItemPointerData& pointer) {
  return {ItemPointerGetBlockNumberNoCheck(&pointer), ItemPointerGetOffsetNumberNoCheck(&pointer)};
}

inline ItemPointerData to_pointer(Tid tid) {
  ItemPointerData pointer;
  ItemPointerSet(&pointer, tid.block, tid.offset);
  return pointer;
}

}  // namespace capstan::pg
