#include "pg/storage/sequence.hpp"

#include "pg/catalog/installation.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/storage/page_level.hpp"
#include "pg/storage/table_layout.hpp"

extern "C" {
#include <access/heapam.h>
#include <access/htup_details.h>
#include <access/relation.h>
#include <access/xlog.h>
#include <commands/sequence.h>
#include <storage/bufmgr.h>
#include <storage/lmgr.h>
#include <tcop/utility.h>
#include <utils/rel.h>
}

namespace capstan::pg {
namespace {

void draw_through_server(Oid oid, std::span<int64_t> values) {
  for (int64_t& value : values) value = nextval_internal(oid, false);
}

#ifdef CAPSTAN_WRITES_PAGES

// A crash skips at most this many values, as with nextval.
constexpr int64_t kValuesLoggedAhead = 32;

// The record holds the whole row, as it is to be after a crash.
void log_row(Relation sequence, Buffer buffer, char* row, size_t size) {
#if PG_VERSION_NUM >= 160000
  xl_seq_rec record{sequence->rd_locator};
#else
  xl_seq_rec record{sequence->rd_node};
#endif
  XLogBeginInsert();
  XLogRegisterBuffer(0, buffer, REGBUF_WILL_INIT);
  XLogRegisterData(reinterpret_cast<char*>(&record), sizeof(record));
  XLogRegisterData(row, static_cast<int>(size));
  const XLogRecPtr position = XLogInsert(RM_SEQ_ID, XLOG_SEQ_LOG);
  PageSetLSN(BufferGetPage(buffer), position);
}

// nextval would become the session's lastval(), and the server offers no way to put the caller's own back.
// This keeps to its protocol for a sequence that counts up by one, so the two can be mixed.
void draw(Oid oid, Buffer& buffer, std::span<int64_t> values) {
  if (!page_writes()) return draw_through_server(oid, values);
  Relation sequence = relation_open(oid, NoLock);
  if (sequence->rd_rel->relkind != RELKIND_SEQUENCE)
    elog(ERROR, "\"%s\" is not a sequence", RelationGetRelationName(sequence));
  if (!try_pin_again(sequence, 0, buffer)) buffer = ReadBuffer(sequence, 0);
  LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
  Page page = BufferGetPage(buffer);
  const ItemIdData* slot = PageGetItemId(page, FirstOffsetNumber);
  char* row = page + ItemIdGetOffset(slot);
  auto* state = reinterpret_cast<FormData_pg_sequence_data*>(row + reinterpret_cast<HeapTupleHeader>(row)->t_hoff);
  const auto count = static_cast<int64_t>(values.size());
  const int64_t advance = count - (state->is_called ? 0 : 1);
  if (state->last_value > INT64_MAX - advance) {
    ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
            errmsg("sequence \"%s\" has no more values", RelationGetRelationName(sequence)));
  }

  const int64_t last = state->last_value + advance;
  // Replay starts at the last checkpoint, and would not meet an earlier record.
  const bool is_logged = state->is_called && state->log_cnt >= count && PageGetLSN(page) > GetRedoRecPtr();
  const int64_t spare = is_logged                               ? state->log_cnt - count
                        : last > INT64_MAX - kValuesLoggedAhead ? 0
                                                                : kValuesLoggedAhead;
  in_critical_section([&] {
    MarkBufferDirty(buffer);
    state->is_called = true;
    if (!is_logged && RelationNeedsWAL(sequence)) {
      state->last_value = last + spare;
      state->log_cnt = 0;
      log_row(sequence, buffer, row, ItemIdGetLength(slot));
    }
    state->last_value = last;
    state->log_cnt = spare;
  });
  UnlockReleaseBuffer(buffer);
  relation_close(sequence, NoLock);
  for (int64_t i = 0; i < count; ++i) values[i] = last - (count - 1 - i);
}

#else

void draw(Oid oid, Buffer& /*buffer*/, std::span<int64_t> values) { draw_through_server(oid, values); }

#endif

}  // namespace

int64_t Sequence::next() {
  int64_t value = 0;
  prepare_to_draw();
  fill({&value, 1});
  return value;
}

void Sequence::fill(std::span<int64_t> values) {
  if (values.empty()) return;
  guard([&, sequence = oid()] { draw(sequence, latest_buffer_, values); });
}

void Sequence::prepare_to_draw() {
  guard([sequence = oid()] {
    PreventCommandIfReadOnly("this pg_capstan function");
    LockRelationOid(sequence, RowExclusiveLock);
  });
}

int64_t Sequence::last_drawn() {
  return guard([sequence = oid()] {
    Relation relation = relation_open(sequence, AccessShareLock);
    TableScanDesc scan = table_beginscan(relation, SnapshotAny, 0, nullptr);
    HeapTuple row = heap_getnext(scan, ForwardScanDirection);
    const auto* state = reinterpret_cast<FormData_pg_sequence_data*>(GETSTRUCT(row));
    // A draw changes the row in place, and for a moment stores the values that it logs ahead.
    const Buffer buffer = reinterpret_cast<HeapScanDesc>(scan)->rs_cbuf;
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    const int64_t last = state->last_value - (state->is_called ? 0 : 1);
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    table_endscan(scan);
    relation_close(relation, AccessShareLock);
    return last;
  });
}

uint32_t Sequence::oid() {
  if (const uint32_t extension = installation().extension; extension != extension_) {
    oid_ = relation_id(name_);
    extension_ = extension;
  }
  return oid_;
}

}  // namespace capstan::pg
