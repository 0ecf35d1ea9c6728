// Reading a range of places straight from a B-tree's leaves.
// An index scan would test and copy the whole rest of each leaf, where a claim wants the next few entries.
#include "pg/storage/table_layout.hpp"

extern "C" {
#include <pgstat.h>
}

namespace capstan::pg {
namespace {

// The head of a queue moves by about one entry for each other session that claims.
constexpr int kStepsFromLatestRead = 8;

IndexTuple tuple_at(Page page, OffsetNumber offset) {
  return reinterpret_cast<IndexTuple>(PageGetItem(page, PageGetItemId(page, offset)));
}

bool sorts_before(Bytes left, Bytes right) {
  return std::lexicographical_compare(left.data(), left.data() + left.size(), right.data(),
                                      right.data() + right.size());
}

bool is_before(Page page, OffsetNumber offset, Bytes key) {
  return sorts_before(place_bytes_of(tuple_at(page, offset)), key);
}

OffsetNumber first_not_before(Page page, Bytes low) {
  return first_offset_past(page, [&](OffsetNumber offset) { return is_before(page, offset, low); });
}

// Where reading starts, if this is the leftmost leaf that may hold the key.
OffsetNumber start_on_guessed_leaf(Page page, Bytes low, OffsetNumber latest) {
  const BTPageOpaqueData* state = BTPageGetOpaque(page);
  const int last = PageGetMaxOffsetNumber(page);
  if (latest > P_FIRSTDATAKEY(state) && latest <= last && is_before(page, latest - 1, low)) {
    for (int offset = latest; offset <= std::min(last, latest + kStepsFromLatestRead); ++offset) {
      if (!is_before(page, offset, low)) return offset;
    }
  }
  const bool is_first =
      is_before(page, P_FIRSTDATAKEY(state), low) && (P_RIGHTMOST(state) || !is_before(page, P_HIKEY, low));
  return is_first ? first_not_before(page, low) : InvalidOffsetNumber;
}

// The leftmost leaf that may hold the key, locked for reading. Invalid if the index is empty.
// It leaves in `recent` the offset to start from, if that is known.
Buffer first_leaf(Relation table, Relation index, RecentLeaf& recent, Bytes low) {
  Buffer leaf = guard([&] {
    // Or reports of unused indexes would advise dropping these.
    pgstat_count_index_scan(index);
    return recent.lock(index, BT_READ);
  });
  if (leaf != InvalidBuffer) {
    recent.offset = start_on_guessed_leaf(BufferGetPage(leaf), low, recent.offset);
    if (recent.offset != InvalidOffsetNumber) return leaf;
  }

  Datum value = Codec<Bytes>::encode(low);
  return guard([&] {
    if (leaf != InvalidBuffer) _bt_relbuf(index, leaf);
    bool is_null = false;
    IndexTuple tuple = index_form_tuple(RelationGetDescr(index), &value, &is_null);
    BTScanInsert key = _bt_mkscankey(index, tuple);
    key->scantid = nullptr;
    leaf = recent.descend(table, index, key, BT_READ);
    pfree(key);
    pfree(tuple);
    pfree(DatumGetPointer(value));
    return leaf;
  });
}

// False if there are enough already. Equal places are never parted.
bool try_append(IndexTuple tuple, size_t full_size, Vector<PlacedTid, 8>& places) {
  const Place place = Place::decode(place_bytes_of(tuple));
  if (places.size() >= full_size && place != places.back().place) return false;
  const std::span<const ItemPointerData> rows =
      BTreeTupleIsPosting(tuple) ? std::span(BTreeTupleGetPosting(tuple), BTreeTupleGetNPosting(tuple))
                                 : std::span(&tuple->t_tid, 1);
  for (const ItemPointerData& row : rows) places.push_back({place, to_tid(row)});
  return true;
}

// Returns whether the range has ended or was cut short, or nothing if it may go on in the next leaf.
// Entries marked dead are included: a reader could not note its progress through them otherwise.
std::optional<bool> read_leaf(Page page, OffsetNumber start, Bytes high, size_t full_size,
                              Vector<PlacedTid, 8>& places) {
  const OffsetNumber last = PageGetMaxOffsetNumber(page);
  for (OffsetNumber offset = start; offset <= last; ++offset) {
    IndexTuple tuple = tuple_at(page, offset);
    if (sorts_before(high, place_bytes_of(tuple))) return true;
    if (!try_append(tuple, full_size, places)) return false;
  }
  return std::nullopt;
}

// Like read_leaf, from `end` down. Nothing if the range may go on in the leaf before.
std::optional<bool> read_leaf_backward(Page page, OffsetNumber end, Bytes low, size_t full_size,
                                       Vector<PlacedTid, 8>& places) {
  const BTPageOpaqueData* state = BTPageGetOpaque(page);
  for (OffsetNumber offset = end - 1; offset >= P_FIRSTDATAKEY(state); --offset) {
    if (is_before(page, offset, low)) return true;
    if (!try_append(tuple_at(page, offset), full_size, places)) return false;
  }
  return P_LEFTMOST(state) ? std::optional(true) : std::nullopt;
}

}  // namespace

std::optional<bool> read_last_leaf(Relation table, Relation index, RecentLeaf& recent, Bytes low, Bytes high,
                                   size_t limit, Vector<PlacedTid, 8>& places) {
  const Buffer leaf = first_leaf(table, index, recent, high);
  if (leaf == InvalidBuffer) return true;
  Page page = BufferGetPage(leaf);
  const auto is_beyond = [&](OffsetNumber offset) {
    return sorts_before(high, place_bytes_of(tuple_at(page, offset)));
  };
  const size_t size_before = places.size();
  std::optional<bool> outcome;
  if (P_RIGHTMOST(BTPageGetOpaque(page)) || is_beyond(P_HIKEY)) {
    const OffsetNumber end = first_offset_past(page, std::not_fn(is_beyond));
    outcome = read_leaf_backward(page, end, low, size_before + limit, places);
  }
  guard([&] { UnlockReleaseBuffer(leaf); });
  if (!outcome) places.resize(size_before);
  return outcome;
}

bool read_leaves(Relation table, Relation index, RecentLeaf& recent, Bytes low, Bytes high, size_t limit,
                 Vector<PlacedTid, 8>& places) {
  const size_t full_size = places.size() + limit;
  Buffer leaf = first_leaf(table, index, recent, low);
  for (OffsetNumber start = recent.offset; leaf != InvalidBuffer; start = InvalidOffsetNumber) {
    Page page = BufferGetPage(leaf);
    std::optional<bool> outcome;
    if (!P_IGNORE(BTPageGetOpaque(page)))
      outcome =
          read_leaf(page, start == InvalidOffsetNumber ? first_not_before(page, low) : start, high, full_size, places);
    // A later split moves right only what has been read. The caller's snapshot keeps the next leaf from being recycled.
    const BlockNumber next = outcome ? P_NONE : BTPageGetOpaque(page)->btpo_next;
    leaf = guard([&] {
      UnlockReleaseBuffer(leaf);
      CHECK_FOR_INTERRUPTS();
      return next == P_NONE ? InvalidBuffer : _bt_getbuf(index, next, BT_READ);
    });
    if (outcome) return *outcome;
  }
  return true;
}

}  // namespace capstan::pg
