// Locking and changing rows.
#include "pg/storage/page_reuse.hpp"
#include "pg/storage/table_layout.hpp"

extern "C" {
#include <access/multixact.h>
#include <access/tableam.h>
#include <executor/tuptable.h>
#include <storage/procarray.h>
}

namespace capstan::pg {
namespace {

LockTupleMode tuple_mode(RowLock mode) {
  if (mode == RowLock::key_share) return LockTupleKeyShare;
  return mode == RowLock::no_key_update ? LockTupleNoKeyExclusive : LockTupleExclusive;
}

[[noreturn]] void throw_unlocked(Relation table) {
  throw Error(sqlstate::kInternal,
              concat("row of capstan.", RelationGetRelationName(table), " changed under its writer"));
}

}  // namespace

void OpenTable::insert(Row& row) {
  written_ = true;
  HeapTuple tuple = guard([&] {
    HeapTuple formed = layout_->former.form(RelationGetDescr(relation_), row.datums_.data(), row.nulls_.data());
    formed->t_tableOid = RelationGetRelid(relation_);
    heap_insert(relation_, formed, GetCurrentCommandId(true), 0, nullptr);
    return formed;
  });
  row.tid_ = to_tid(tuple->t_self);
  row.written_here_ = true;
  index_row(row, *tuple, false, false);
  heap_freetuple(tuple);
}

void OpenTable::insert(std::span<Row* const> rows) {
  if (rows.size() <= 1) {
    for (Row* row : rows) insert(*row);
    return;
  }
  written_ = true;
  const Scratch scratch;
  Vector<TupleTableSlot*> slots(rows.size());
  guard([&] {
    TupleDesc description = RelationGetDescr(relation_);
    // The insert takes each slot's tuple whole, so a slot needs no room for columns.
    TupleDesc no_columns = CreateTemplateTupleDesc(0);
    for (size_t i = 0; i < rows.size(); ++i) {
      slots[i] = MakeSingleTupleTableSlot(no_columns, &TTSOpsHeapTuple);
      ExecStoreHeapTuple(layout_->former.form(description, rows[i]->datums_.data(), rows[i]->nulls_.data()), slots[i],
                         true);
    }
    heap_multi_insert(relation_, slots.data(), static_cast<int>(slots.size()), GetCurrentCommandId(true), 0, nullptr);
  });
  batch_index_writes([&] {
    for (size_t i = 0; i < rows.size(); ++i) {
      HeapTuple tuple = reinterpret_cast<HeapTupleTableSlot*>(slots[i])->tuple;
      tuple->t_self = slots[i]->tts_tid;
      rows[i]->tid_ = to_tid(tuple->t_self);
      rows[i]->written_here_ = true;
      index_row(*rows[i], *tuple, false, false);
    }
  });
}

void OpenTable::before_changing(const Row& row) {
  // A command cannot change what it wrote itself.
  if (row.written_here_) advance_command();
}

bool OpenTable::write_update(Row& row, bool wait) {
  before_changing(row);
  HeapTuple tuple =
      guard([&] { return layout_->former.form(RelationGetDescr(relation_), row.datums_.data(), row.nulls_.data()); });
  // A lone update mostly finds room on its own page.
  if (written_) aim_at_vacated_page(*this, relation_, tuple->t_len);
  const TM_Result outcome = guard([&] {
    tuple->t_tableOid = RelationGetRelid(relation_);
    ItemPointerData pointer = to_pointer(row.tid_);
    TM_FailureData failure;
    LockTupleMode mode{};
#if PG_VERSION_NUM >= 160000
    TU_UpdateIndexes which{};
    return heap_update(relation_, &pointer, tuple, GetCurrentCommandId(true), InvalidSnapshot, wait, &failure, &mode,
                       &which);
#else
    return heap_update(relation_, &pointer, tuple, GetCurrentCommandId(true), InvalidSnapshot, wait, &failure, &mode);
#endif
  });
  if (outcome == TM_Ok) {
    written_ = true;
    row.tid_ = to_tid(tuple->t_self);
    row.written_here_ = true;
    index_row(row, *tuple, true, HeapTupleIsHeapOnly(tuple));
  }
  heap_freetuple(tuple);
  return outcome == TM_Ok;
}

bool OpenTable::write_delete(const Row& row, bool wait) {
  write_held_entries();
  before_changing(row);
  const TM_Result outcome = guard([&] {
    ItemPointerData pointer = to_pointer(row.tid_);
    TM_FailureData failure;
    return heap_delete(relation_, &pointer, GetCurrentCommandId(true), InvalidSnapshot, wait, &failure, false);
  });
  if (written_ && outcome == TM_Ok) note_vacated(*this, row.tid_);
  written_ |= outcome == TM_Ok;
  return outcome == TM_Ok;
}

// A write that does not wait also refuses a row that only this transaction has locked.
bool OpenTable::lock_unchanged(const Row& row) {
  return guard([&] {
    HeapTupleData tuple{};
    tuple.t_self = to_pointer(row.tid_);
    Buffer buffer = InvalidBuffer;
    TM_FailureData failure;
    const TM_Result outcome = heap_lock_tuple(relation_, &tuple, GetCurrentCommandId(true), LockTupleExclusive,
                                              LockWaitSkip, false, &buffer, &failure);
    ReleaseBuffer(buffer);
    return outcome == TM_Ok;
  });
}

void OpenTable::update(Row& row) {
  if (!write_update(row, true)) throw_unlocked(relation_);
}

void OpenTable::remove(const Row& row) {
  if (!write_delete(row, true)) throw_unlocked(relation_);
}

bool OpenTable::try_update(Row& row) {
  // A server built with assertions does not let an update decline to wait.
#ifndef USE_ASSERT_CHECKING
  if (write_update(row, false)) return true;
#endif
  before_changing(row);
  return lock_unchanged(row) && write_update(row, true);
}

bool OpenTable::try_remove(const Row& row) {
  return write_delete(row, false) || (lock_unchanged(row) && write_delete(row, true));
}

// Another open transaction that has locked or changed this version or a later one, or zero if it has just ended.
Xid OpenTable::blocker_of(const Row& row) {
  const TransactionId blocker = guard([&] {
    const auto is_other = [](TransactionId xid) {
      return TransactionIdIsNormal(xid) && !TransactionIdIsCurrentTransactionId(xid) && TransactionIdIsInProgress(xid);
    };
    HeapTupleData version{};
    version.t_self = to_pointer(row.tid_);
    Buffer buffer = InvalidBuffer;
    while (heap_fetch(relation_, SnapshotAny, &version, &buffer, false)) {
      LockBuffer(buffer, BUFFER_LOCK_SHARE);
      const HeapTupleHeaderData header = *version.t_data;
      UnlockReleaseBuffer(buffer);
      if ((header.t_infomask & HEAP_XMAX_INVALID) != 0) break;

      const TransactionId xmax = HeapTupleHeaderGetRawXmax(&header);
      if ((header.t_infomask & HEAP_XMAX_IS_MULTI) != 0) {
        MultiXactMember* members = nullptr;
        const int count = GetMultiXactIdMembers(xmax, &members, false, HEAP_XMAX_IS_LOCKED_ONLY(header.t_infomask));
        for (int i = 0; i < count; ++i) {
          if (is_other(members[i].xid)) return members[i].xid;
        }
      } else if (is_other(xmax)) {
        return xmax;
      }
      if (to_tid(header.t_ctid) == to_tid(version.t_self) || HEAP_XMAX_IS_LOCKED_ONLY(header.t_infomask)) break;
      version.t_self = header.t_ctid;
    }
    return InvalidTransactionId;
  });
  return blocker == InvalidTransactionId ? 0 : widen_xid(blocker);
}

void OpenTable::wait_for_row(const Row& row) {
  if (const Xid blocker = blocker_of(row)) wait_for(blocker);
}

Locked OpenTable::lock(Row& row, RowLock mode, Wait wait) {
  before_changing(row);
  const LockWaitPolicy policy = wait == Wait::skip || must_not_wait() ? LockWaitSkip : LockWaitBlock;
  for (;;) {
    HeapTuple newest = nullptr;
    const TM_Result outcome = guard([&] {
      CHECK_FOR_INTERRUPTS();
      TupleTableSlot* slot = table_slot_create(relation_, nullptr);
      ItemPointerData pointer = to_pointer(row.tid_);
      TM_FailureData failure;
      const TM_Result result =
          table_tuple_lock(relation_, &pointer, SnapshotAny, slot, GetCurrentCommandId(true), tuple_mode(mode), policy,
                           TUPLE_LOCK_FLAG_FIND_LAST_VERSION | TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS, &failure);
      if (result == TM_Ok) newest = ExecCopySlotHeapTuple(slot);
      ExecDropSingleTupleTableSlot(slot);
      return result;
    });
    if (outcome == TM_Ok) {
      written_ = true;
      load(row, *newest);
      return Locked::yes;
    }
    if (outcome != TM_WouldBlock) return Locked::gone;
    if (wait == Wait::skip) return Locked::busy;
    wait_for_row(row);
  }
}

}  // namespace capstan::pg
