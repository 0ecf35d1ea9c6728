// Reading rows and index entries.
#include "pg/storage/table_layout.hpp"

extern "C" {
#include <access/itup.h>
#include <access/relscan.h>
#include <access/skey.h>
#include <access/tableam.h>
#include <storage/smgr.h>
#include <utils/lsyscache.h>
}

namespace capstan::pg {
namespace {

struct ScanKeys {
  std::array<ScanKeyData, 6> keys;
  int count = 0;

  void add(Relation index, int column, StrategyNumber strategy, const Value& value) {
    const Oid type = index->rd_opcintype[column];
    ScanKeyData* key = &keys.at(count++);
    guard([&] {
      const Oid comparison =
          get_opcode(get_opfamily_member(index->rd_opfamily[column], type, type, static_cast<int16>(strategy)));
      const int null_flags = value.type == Type::none ? SK_ISNULL | SK_SEARCHNULL : SK_ISNULL;
      ScanKeyEntryInitialize(key, value.is_null ? null_flags : 0, static_cast<AttrNumber>(column + 1), strategy,
                             InvalidOid, index->rd_indcollation[column], comparison, value.datum);
    });
  }

  ScanKeys(Relation index, const Key& key) {
    int column = 0;
    for (const Value& value : key.equal) add(index, column++, BTEqualStrategyNumber, value);
    if (key.at_least) add(index, column, BTGreaterEqualStrategyNumber, *key.at_least);
    if (key.at_most) add(index, column, BTLessEqualStrategyNumber, *key.at_most);
  }
};

// Yields index entries without reading the table. It borrows the index's idle scan, so scans may nest.
class EntryScan : Pinned {
 public:
  EntryScan(Relation table, Relation index, IndexScanDesc& idle, MemoryContext memory, const Key& key, bool want_keys)
      : idle_(idle), memory_(memory), scan_(std::exchange(idle, nullptr)) {
    ScanKeys keys(index, key);
    guard([&] {
      MemoryContext caller_memory = MemoryContextSwitchTo(memory);
      if (scan_ != nullptr && scan_->numberOfKeys != keys.count) index_endscan(std::exchange(scan_, nullptr));
#if PG_VERSION_NUM >= 180000
      if (scan_ == nullptr) scan_ = index_beginscan(table, index, SnapshotAny, nullptr, keys.count, 0);
#else
      if (scan_ == nullptr) scan_ = index_beginscan(table, index, SnapshotAny, keys.count, 0);
#endif
      scan_->xs_want_itup = want_keys;
      index_rescan(scan_, keys.keys.data(), keys.count, nullptr, 0);
      MemoryContextSwitchTo(caller_memory);
    });
  }

  ~EntryScan() {
    if (idle_ == nullptr) {
      idle_ = scan_;
      // Gives up its pin on a leaf, for which VACUUM would wait as long as this call waits for a row.
      release([this] { index_rescan(scan_, nullptr, scan_->numberOfKeys, nullptr, 0); });
    } else {
      release([this] { index_endscan(scan_); });
    }
  }

  std::optional<Tid> next(Direction direction) {
    const ItemPointerData* found = guard([&] {
      CHECK_FOR_INTERRUPTS();
      MemoryContext caller_memory = MemoryContextSwitchTo(memory_);
      ItemPointer tid =
          index_getnext_tid(scan_, direction == Direction::forward ? ForwardScanDirection : BackwardScanDirection);
      MemoryContextSwitchTo(caller_memory);
      return tid;
    });
    return found == nullptr ? std::nullopt : std::optional(to_tid(*found));
  }

  // Later scans will skip this entry.
  void kill() { scan_->kill_prior_tuple = !scan_->xactStartedInRecovery; }

  [[nodiscard]] Place place() const {
    bool is_null = false;
    return Codec<Place>::decode(index_getattr(scan_->xs_itup, 1, scan_->xs_itupdesc, &is_null));
  }

 private:
  IndexScanDesc& idle_;
  // A scan allocates as it goes, and may be used inside a Scratch that it outlives.
  MemoryContext memory_;
  IndexScanDesc scan_;
};

struct Verdict {
  Presence presence = Presence::gone;
  TransactionId xid = InvalidTransactionId;
};

Verdict judge(HeapTuple version, Buffer buffer, const Moment* since) {
  TransactionId deleter = InvalidTransactionId;
  switch (HeapTupleSatisfiesVacuumHorizon(version, buffer, &deleter)) {
    case HEAPTUPLE_LIVE:
      return {Presence::present};
    case HEAPTUPLE_INSERT_IN_PROGRESS: {
      const TransactionId xid = HeapTupleHeaderGetRawXmin(version->t_data);
      return {TransactionIdIsCurrentTransactionId(xid) ? Presence::present : Presence::arriving, xid};
    }
    case HEAPTUPLE_DELETE_IN_PROGRESS: {
      const TransactionId xid = HeapTupleHeaderGetUpdateXid(version->t_data);
      return {TransactionIdIsCurrentTransactionId(xid) ? Presence::left : Presence::leaving, xid};
    }
    case HEAPTUPLE_RECENTLY_DEAD:
      return {since != nullptr && XidInMVCCSnapshot(deleter, since->snapshot()) ? Presence::just_left : Presence::gone};
    default:
      return {};
  }
}

// A standby cannot judge by the transactions that are open on the primary. It only reads, so a snapshot will do.
Verdict judge_on_standby(HeapTuple version, Buffer buffer) {
  return {HeapTupleSatisfiesVisibility(version, GetActiveSnapshot(), buffer) ? Presence::present : Presence::gone};
}

// The next row of a page is mostly the next to be wanted, and has been out of the processor's cache for long.
void prefetch_row(Page page, OffsetNumber offset) {
  constexpr unsigned kCacheLine = 64;
  if (offset > PageGetMaxOffsetNumber(page)) return;
  const ItemIdData* slot = PageGetItemId(page, offset);
  for (unsigned byte = 0; byte < ItemIdGetLength(slot); byte += kCacheLine)
    __builtin_prefetch(page + ItemIdGetOffset(slot) + byte);
}

}  // namespace

// Neighbours in an index are mostly neighbours in the table.
Buffer OpenTable::lock_page_of(Tid tid) {
  Buffer& buffer = layout_->latest_buffer;
  if (std::exchange(layout_->latest_block, tid.block) != tid.block || !try_pin_again(relation_, tid.block, buffer))
    buffer = ReadBuffer(relation_, tid.block);
  if (std::exchange(pruned_block_, tid.block) != tid.block) heap_page_prune_opt(relation_, buffer);
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  return buffer;
}

void OpenTable::load(Row& row, HeapTupleData& tuple) {
  guard([&] { deform(&tuple, RelationGetDescr(relation_), row.datums_.data(), row.nulls_.data()); });
  row.stored_ = &tuple;
  row.tid_ = to_tid(tuple.t_self);
  row.written_here_ = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(tuple.t_data));
}

void OpenTable::scan(const Index& index, const Key& key, FunctionRef<bool(Row&)> visit, Direction direction) {
  std::optional<Moment> own_moment;
  const Moment& moment = key.as_of != nullptr ? *key.as_of : own_moment.emplace();
  OpenIndex& open = open_to_read(index);
  EntryScan entries(relation_, open.relation, open.idle_scan, memory_, key, false);
  while (const std::optional<Tid> tid = entries.next(direction)) {
    bool all_dead = false;
    HeapTuple copy = guard([&] {
      Buffer buffer = lock_page_of(*tid);
      ItemPointerData pointer = to_pointer(*tid);
      HeapTupleData version;
      const bool found =
          heap_hot_search_buffer(&pointer, relation_, buffer, moment.snapshot(), &version, &all_dead, true);
      HeapTuple visible = found ? heap_copytuple(&version) : nullptr;
      UnlockReleaseBuffer(buffer);
      return visible;
    });
    if (copy == nullptr) {
      if (all_dead) entries.kill();
      continue;
    }
    Row row;
    load(row, *copy);
    if (!visit(row)) return;
  }
}

std::optional<Row> OpenTable::find(const Index& index, std::initializer_list<Value> equal) {
  std::optional<Row> found;
  scan(index, {.equal = equal}, [&](Row& row) {
    found = row;
    return false;
  });
  return found;
}

void OpenTable::scan_dirty(const Index& index, const Key& key, FunctionRef<bool(Sighting&)> visit) {
  const Moment start;
  OpenIndex& open = open_to_read(index);
  EntryScan entries(relation_, open.relation, open.idle_scan, memory_, key, false);
  while (const std::optional<Tid> tid = entries.next(Direction::forward)) {
    Sighting sighting = inspect(*tid, &start);
    if (sighting.presence != Presence::gone && sighting.presence != Presence::left && !visit(sighting)) return;
  }
}

bool OpenTable::read_places(const Index& index, const PlaceKey& low, const PlaceKey& high, size_t limit,
                            Vector<PlacedTid, 8>& places, Direction direction) {
  OpenIndex& open = open_to_read(index);
  RecentLeaf& recent = open.layout->read_leaves.at(spot_of(low.bytes()) + static_cast<uint64_t>(direction));
  if (direction == Direction::forward)
    return read_leaves(relation_, open.relation, recent, low.bytes(), high.bytes(), limit, places);
  if (const auto ended = read_last_leaf(relation_, open.relation, recent, low.bytes(), high.bytes(), limit, places))
    return *ended;
  EntryScan entries(relation_, open.relation, open.idle_scan, memory_,
                    {.at_least = to_value(low.bytes()), .at_most = to_value(high.bytes())}, true);
  for (size_t count = 0; const std::optional<Tid> tid = entries.next(direction); ++count) {
    const Place place = entries.place();
    if (count >= limit && place != places.back().place) return false;
    places.push_back({place, *tid});
  }
  return true;
}

void OpenTable::each_version(Tid tid, FunctionRef<void(const Row&, Xid, Xid)> visit) {
  std::array<HeapTuple, MaxHeapTuplesPerPage> copies;
  size_t count = 0;
  guard([&] {
    Buffer buffer = lock_page_of(tid);
    ItemPointerData pointer = to_pointer(tid);
    HeapTupleData version;
    for (bool first = true; heap_hot_search_buffer(&pointer, relation_, buffer, SnapshotAny, &version, nullptr, first);
         first = false) {
      const Verdict verdict = judge(&version, buffer, nullptr);
      if (verdict.presence == Presence::gone) continue;
      copies[count] = heap_copytuple(&version);
      // The page may lack this hint, which must wait for an asynchronous commit to reach the disk.
      if (verdict.xid == InvalidTransactionId) copies[count]->t_data->t_infomask |= HEAP_XMIN_COMMITTED;
      ++count;
    }
    UnlockReleaseBuffer(buffer);
  });
  for (HeapTuple copy : std::span(copies.data(), count)) {
    HeapTupleHeader header = copy->t_data;
    const TransactionId deleter = guard([&] {
      return HeapTupleHeaderIsOnlyLocked(header) ? InvalidTransactionId : HeapTupleHeaderGetUpdateXid(header);
    });
    Row row;
    load(row, *copy);
    visit(row, HeapTupleHeaderXminCommitted(header) ? 0 : widen_xid(HeapTupleHeaderGetRawXmin(header)),
          deleter == InvalidTransactionId ? 0 : widen_xid(deleter));
    row.discard();
  }
}

Row OpenTable::version_at(Tid tid) {
  HeapTuple copy = guard([&] {
    HeapTupleData version;
    version.t_self = to_pointer(tid);
    Buffer buffer = InvalidBuffer;
    if (!heap_fetch(relation_, SnapshotAny, &version, &buffer, false))
      elog(ERROR, "a row that was just changed is gone");
    HeapTuple kept = heap_copytuple(&version);
    ReleaseBuffer(buffer);
    return kept;
  });
  Row row;
  load(row, *copy);
  return row;
}

bool OpenTable::contains(Tid tid) {
  return guard([&] {
    // The size last seen may be too small but never too large: a truncation resets it in every session.
    const BlockNumber last_seen = RelationGetSmgr(relation_)->smgr_cached_nblocks[MAIN_FORKNUM];
    return (last_seen != InvalidBlockNumber && tid.block < last_seen) ||
           tid.block < RelationGetNumberOfBlocks(relation_);
  });
}

Sighting OpenTable::inspect(Tid tid, const Moment* since, Presence least) {
  Sighting sighting;
  Verdict best;
  const bool on_standby = in_recovery();
  HeapTuple copy = guard([&] {
    Snapshot fixed = IsolationUsesXactSnapshot() ? GetTransactionSnapshot() : nullptr;
    Buffer buffer = lock_page_of(tid);
    prefetch_row(BufferGetPage(buffer), tid.offset + 1);
    ItemPointerData pointer = to_pointer(tid);
    HeapTupleData version;
    HeapTupleData chosen{};
    // One entry stands for a whole chain of heap-only versions.
    for (bool first = true; best.presence != Presence::present &&
                            heap_hot_search_buffer(&pointer, relation_, buffer, SnapshotAny, &version, nullptr, first);
         first = false) {
      const Verdict verdict = on_standby ? judge_on_standby(&version, buffer) : judge(&version, buffer, since);
      // Of two versions that this transaction removed, the later is the one that a rollback brings back first.
      if (verdict.presence < best.presence) continue;
      best = verdict;
      chosen = version;
    }
    if (fixed != nullptr && best.presence == Presence::present && best.xid == InvalidTransactionId) {
      sighting.in_snapshot = !XidInMVCCSnapshot(HeapTupleHeaderGetXmin(chosen.t_data), fixed);
    }
    HeapTuple kept = best.presence >= least && best.presence != Presence::left ? heap_copytuple(&chosen) : nullptr;
    UnlockReleaseBuffer(buffer);
    return kept;
  });
  sighting.presence = best.presence;
  if (best.xid != InvalidTransactionId) sighting.xid = widen_xid(best.xid);
  if (copy != nullptr) load(sighting.row, *copy);
  return sighting;
}

}  // namespace capstan::pg
