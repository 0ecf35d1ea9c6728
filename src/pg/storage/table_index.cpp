// Keeping every index of a table in step with its rows.
#include "pg/storage/leaf_insert.hpp"
#include "pg/storage/table_layout.hpp"

extern "C" {
#include <access/amapi.h>
#include <catalog/index.h>
#include <executor/executor.h>
}

namespace capstan::pg {
namespace {

// About a leaf's worth.
constexpr size_t kMostHeldRows = 256;

// For an index that a user added: any access method, expression or predicate.
void insert_through_executor(Relation table, Relation index, HeapTuple tuple, IndexUniqueCheck check) {
  EState* executor = CreateExecutorState();
  MemoryContext caller_memory = MemoryContextSwitchTo(executor->es_query_cxt);
  IndexInfo* info = BuildIndexInfo(index);
  TupleTableSlot* slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsHeapTuple);
  ExprContext* context = GetPerTupleExprContext(executor);
  context->ecxt_scantuple = ExecStoreHeapTuple(tuple, slot, false);
  if (ExecQual(ExecPrepareQual(info->ii_Predicate, executor), context)) {
    std::array<Datum, INDEX_MAX_KEYS> values{};
    std::array<bool, INDEX_MAX_KEYS> nulls{};
    FormIndexDatum(info, slot, executor, values.data(), nulls.data());
    index_insert(index, values.data(), nulls.data(), &tuple->t_self, table, check, false, info);
#if PG_VERSION_NUM >= 170000
    index_insert_cleanup(index, info);
#endif
  }
  ExecDropSingleTupleTableSlot(slot);
  MemoryContextSwitchTo(caller_memory);
  FreeExecutorState(executor);
}

bool summarizes([[maybe_unused]] Relation index) {
#if PG_VERSION_NUM >= 160000
  return index->rd_indam->amsummarizing;
#else
  return false;
#endif
}

RecentLeaf& leaf_for(const IndexLayout& layout, IndexTuple entry, bool is_update) {
  // New rows arrive at one end of a key, and updated ones wherever the claims have got to.
  const bool has_place = layout.is_on_places && !IndexTupleHasNulls(entry);
  return layout.written_leaves.at(has_place ? spot_of(place_bytes_of(entry)) : uint64_t{is_update});
}

IndexUniqueCheck check_for(Relation index, bool is_update) {
  // No update gives a row a primary key that another row could have.
  const bool keeps_key = is_update && index->rd_index->indisprimary;
  return index->rd_index->indisunique && !keeps_key ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO;
}

struct EntryWriter {
  Relation table;
  Relation index;
  const IndexLayout& layout;
  bool is_update;
  // Looking for old versions to delete pays only for a row that is updated again and again, as by heartbeats.
  bool may_churn = false;

  void add_through_server(IndexTuple entry) const {
    std::array<Datum, INDEX_MAX_KEYS> values{};
    std::array<bool, INDEX_MAX_KEYS> nulls{};
    index_deform_tuple(entry, RelationGetDescr(index), values.data(), nulls.data());
    index_insert(index, values.data(), nulls.data(), &entry->t_tid, table, check_for(index, is_update), may_churn,
                 nullptr);
  }

  void add_and_free(std::span<IndexTuple> entries) const {
    const bool must_be_unique = check_for(index, is_update) == UNIQUE_CHECK_YES;
    for (std::span<IndexTuple> rest = entries; !rest.empty();) {
      RecentLeaf& leaf = leaf_for(layout, rest.front(), is_update);
      const size_t added = guard([&] { return add_to_leaf(table, index, rest, must_be_unique, leaf); });
      if (added == 0) guard([&] { add_through_server(rest.front()); });
      rest = rest.subspan(std::max<size_t>(added, 1));
    }
    for (IndexTuple entry : entries) pfree(entry);
  }
};

}  // namespace

void OpenTable::index_row(Row& row, HeapTupleData& tuple, bool is_update, bool summaries_only) {
  if (held_.rows == kMostHeldRows || held_.are_updates != is_update) write_held_entries();
  const bool was_locked = is_update && HeapTupleHeaderGetRawXmax(tuple.t_data) != InvalidTransactionId;
  const bool holds = held_.is_batching && !was_locked;
  held_.are_updates = is_update;
  held_.rows += holds ? 1 : 0;

  for (size_t number = 0; number < layout_->indexes.size(); ++number) {
    const IndexLayout& layout = layout_->indexes[number];
    if ((layout.is_plain && summaries_only) || (layout.required_column && row.nulls_[*layout.required_column]))
      continue;
    OpenIndex& open = open_index(number);
    Relation index = open.relation;
    const FormData_pg_index* definition = index->rd_index;
    if (!definition->indisready || (summaries_only && !summarizes(index))) continue;

    if (!layout.is_plain) {
      guard([&] { insert_through_executor(relation_, index, &tuple, check_for(index, is_update)); });
      continue;
    }
    std::array<Datum, INDEX_MAX_KEYS> values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<bool, INDEX_MAX_KEYS> nulls;    // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int i = 0; i < definition->indnatts; ++i) {
      values[i] = row.datums_[definition->indkey.values[i] - 1];
      nulls[i] = row.nulls_[definition->indkey.values[i] - 1];
    }
    IndexTuple entry =
        guard([&] { return index_form_tuple_context(RelationGetDescr(index), values.data(), nulls.data(), memory_); });
    entry->t_tid = tuple.t_self;
    if (!holds) {
      const bool may_churn = was_locked && definition->indisprimary;
      EntryWriter{relation_, index, layout, is_update, may_churn}.add_and_free({&entry, 1});
      continue;
    }
    if (open.held == nullptr)
      open.held = static_cast<IndexTuple*>(allocate(memory_, kMostHeldRows * sizeof(IndexTuple)));
    open.held[open.held_count++] = entry;
  }
}

void OpenTable::write_held_entries() {
  if (std::exchange(held_.rows, 0) == 0) return;
  for (OpenIndex& open : std::span(indexes_, layout_->indexes.size())) {
    if (open.held_count == 0) continue;
    const EntryWriter writer{relation_, open.relation, *open.layout, held_.are_updates};
    writer.add_and_free({open.held, std::exchange(open.held_count, 0)});
  }
}

void OpenTable::batch_index_writes(FunctionRef<void()> body) {
  const bool was_batching = std::exchange(held_.is_batching, true);
  try {
    body();
    write_held_entries();
  } catch (...) {
    // Their rows are about to be rolled back, and vacuum may then give the slots to others.
    for (OpenIndex& open : std::span(indexes_, layout_->indexes.size())) open.held_count = 0;
    held_ = {};
    throw;
  }
  held_.is_batching = was_batching;
}

}  // namespace capstan::pg
