#include "pg/leaves.hpp"

#include "pg/table_layout.hpp"

extern "C" {
#include <access/nbtxlog.h>
#include <access/xloginsert.h>
#include <storage/predicate.h>
}

namespace capstan::pg {
namespace {

// Well below the most that a B-tree takes, which index_insert enforces.
constexpr size_t kLargestEntry = BLCKSZ / 8;
// An update's new version goes after its old one, so the next insert is often not one entry further but two.
constexpr int kStepsFromLatest = 3;
// Only a descent tells the buffer manager that a page is in use.
constexpr uint16_t kUsesPerDescent = 64;

// The offset for the key, if it falls strictly between two neighbours shortly after the latest insert.
OffsetNumber offset_near(Relation index, BTScanInsert key, Page page, OffsetNumber latest) {
  const OffsetNumber last = PageGetMaxOffsetNumber(page);
  latest = std::min(latest, last);
  if (latest < P_FIRSTDATAKEY(BTPageGetOpaque(page)) || _bt_compare(index, key, page, latest) <= 0)
    return InvalidOffsetNumber;
  for (OffsetNumber offset = latest + 1; offset <= latest + kStepsFromLatest; ++offset) {
    const int order = offset > last ? -1 : _bt_compare(index, key, page, offset);
    if (order <= 0) return order < 0 ? offset : InvalidOffsetNumber;
  }
  return InvalidOffsetNumber;
}

// The offset for the key, unless an entry is equal to it.
OffsetNumber offset_by_search(Relation index, BTScanInsert key, Page page) {
  int first = P_FIRSTDATAKEY(BTPageGetOpaque(page));
  for (int end = PageGetMaxOffsetNumber(page) + 1; first < end;) {
    const int middle = (first + end) / 2;
    const int order = _bt_compare(index, key, page, middle);
    if (order == 0) return InvalidOffsetNumber;
    if (order > 0) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

// Whether the key is below those of the next leaf. One that equals the high key may have duplicates there.
bool is_below_high_key(Relation index, BTScanInsert key, Page page) {
  return P_RIGHTMOST(BTPageGetOpaque(page)) || _bt_compare(index, key, page, P_HIKEY) < 0;
}

// A leaf does not store its lower bound, so only a key that follows one of its entries is known to belong on it.
OffsetNumber offset_on_guessed_leaf(Relation index, BTScanInsert key, Page page, OffsetNumber latest) {
  OffsetNumber offset = offset_near(index, key, page, latest);
  if (offset == InvalidOffsetNumber) offset = offset_by_search(index, key, page);
  const bool belongs = offset > P_FIRSTDATAKEY(BTPageGetOpaque(page)) &&
                       (offset <= PageGetMaxOffsetNumber(page) || is_below_high_key(index, key, page));
  return belongs ? offset : InvalidOffsetNumber;
}

// The same change and WAL record as the server makes for an entry that fits.
bool try_add_at(Relation index, Buffer leaf, OffsetNumber offset, IndexTuple entry) {
  Page page = BufferGetPage(leaf);
  const size_t size = IndexTupleSize(entry);
  if (P_INCOMPLETE_SPLIT(BTPageGetOpaque(page)) || PageGetFreeSpace(page) < MAXALIGN(size)) return false;
  CheckForSerializableConflictIn(index, nullptr, BufferGetBlockNumber(leaf));

  // The server's macros for this use ++ on a volatile, which C++20 deprecates.
  CritSectionCount = CritSectionCount + 1;
  if (PageAddItem(page, reinterpret_cast<Item>(entry), MAXALIGN(size), offset, false, false) != offset)
    elog(PANIC, "could not add an entry to index \"%s\"", RelationGetRelationName(index));
  MarkBufferDirty(leaf);
  if (RelationNeedsWAL(index)) {
    xl_btree_insert record{offset};
    XLogBeginInsert();
    XLogRegisterData(reinterpret_cast<char*>(&record), SizeOfBtreeInsert);
    XLogRegisterBuffer(0, leaf, REGBUF_STANDARD);
    XLogRegisterBufData(0, reinterpret_cast<char*>(entry), static_cast<int>(size));
    const XLogRecPtr position = XLogInsert(RM_BTREE_ID, XLOG_BTREE_INSERT_LEAF);
    PageSetLSN(page, position);
  }
  CritSectionCount = CritSectionCount - 1;
  return true;
}

}  // namespace

Buffer RecentLeaf::lock(Relation index, int access) {
  if (++uses > kUsesPerDescent || !try_pin_again(index, block, buffer)) return InvalidBuffer;
  _bt_lockbuf(index, buffer, access);
  Page page = BufferGetPage(buffer);
  // A split that failed can leave a page that looks like a leaf but is not in the tree. It was never logged.
  if (!PageIsNew(page) && PageGetLSN(page) != InvalidXLogRecPtr) {
    const BTPageOpaqueData* state = BTPageGetOpaque(page);
    if (P_ISLEAF(state) && !P_IGNORE(state) && P_FIRSTDATAKEY(state) <= PageGetMaxOffsetNumber(page)) return buffer;
  }
  _bt_relbuf(index, buffer);
  return InvalidBuffer;
}

Buffer RecentLeaf::descend([[maybe_unused]] Relation table, Relation index, BTScanInsert key, int access) {
  Buffer leaf = InvalidBuffer;
#if PG_VERSION_NUM >= 170000
  _bt_freestack(_bt_search(index, table, key, &leaf, access));
#elif PG_VERSION_NUM >= 160000
  _bt_freestack(_bt_search(index, table, key, &leaf, access, nullptr));
#else
  _bt_freestack(_bt_search(index, key, &leaf, access, nullptr));
#endif
  *this = leaf == InvalidBuffer ? RecentLeaf{} : RecentLeaf{BufferGetBlockNumber(leaf), leaf};
  return leaf;
}

RecentLeaf& RecentLeaves::at(uint64_t spot) {
  // Two ways, so that a pair of busy spots that collide do not keep evicting each other.
  const size_t home = spot % leaves_.size();
  auto& [first_spot, first_leaf] = leaves_[home];
  if (first_spot != spot) {
    std::swap(leaves_[home], leaves_[home ^ 1U]);
    if (std::exchange(first_spot, spot) != spot) first_leaf = {};
  }
  return first_leaf;
}

uint64_t spot_of(Bytes key) {
  uint64_t spot = 0;
  for (const unsigned char byte : key.first(key.size() - std::min(key.size(), sizeof(Position))))
    spot = 31 * spot + byte;
  return spot;
}

bool try_add_to_leaf(Relation table, Relation index, IndexTuple entry, bool must_be_unique, RecentLeaf& recent) {
  if (IndexTupleSize(entry) > kLargestEntry) return false;
  BTScanInsert key = _bt_mkscankey(index, entry);
  // Without the row's address, every entry for the same values compares equal. They would all be on this leaf, and
  // whoever else adds one needs its lock.
  if (must_be_unique) key->scantid = nullptr;

  OffsetNumber offset = InvalidOffsetNumber;
  Buffer leaf = recent.lock(index, BT_WRITE);
  if (leaf != InvalidBuffer) offset = offset_on_guessed_leaf(index, key, BufferGetPage(leaf), recent.offset);
  if (offset == InvalidOffsetNumber) {
    if (leaf != InvalidBuffer) _bt_relbuf(index, leaf);
    leaf = recent.descend(table, index, key, BT_WRITE);
    if (is_below_high_key(index, key, BufferGetPage(leaf))) offset = offset_by_search(index, key, BufferGetPage(leaf));
  }
  const bool is_added = offset != InvalidOffsetNumber && try_add_at(index, leaf, offset, entry);
  // Other sessions append too, so the end will have moved by the next insert.
  recent.offset = offset == PageGetMaxOffsetNumber(BufferGetPage(leaf)) ? MaxOffsetNumber : offset;
  _bt_relbuf(index, leaf);
  pfree(key);
  return is_added;
}

}  // namespace capstan::pg
