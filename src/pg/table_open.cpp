// Finding, checking, opening and closing tables.
#include "pg/installation.hpp"
#include "pg/table_layout.hpp"

extern "C" {
#include <access/table.h>
#include <catalog/pg_am_d.h>
#include <commands/sequence.h>
#include <nodes/primnodes.h>
#include <storage/lmgr.h>
#include <tcop/utility.h>
#include <utils/inval.h>
#include <utils/lsyscache.h>
#include <utils/relcache.h>
}

namespace capstan::pg {
namespace {

std::vector<Table*>& all_tables() {
  static std::vector<Table*> tables;
  return tables;
}

Oid oid_of(const char* name) {
  const Oid schema = installation().schema;
  const Oid oid = guard([&] { return get_relname_relid(name, schema); });
  if (oid == InvalidOid) throw_mismatch(concat("Relation capstan.", name, " is missing."));
  return oid;
}

Relation open_if_still_there(Oid locked, LOCKMODE mode) {
  Relation relation = try_table_open(locked, NoLock);
  if (relation == nullptr) UnlockRelationOid(locked, mode);
  return relation;
}

void check_columns(Relation relation, const std::vector<AnyColumn>& columns) {
  TupleDesc description = RelationGetDescr(relation);
  const auto matches = [&](const AnyColumn& column) {
    const FormData_pg_attribute* attribute = TupleDescAttr(description, column.number);
    return strcmp(NameStr(attribute->attname), column.name) == 0 &&
           attribute->atttypid == static_cast<Oid>(column.type());
  };
  if (relation->rd_rel->relam != HEAP_TABLE_AM_OID || static_cast<size_t>(description->natts) != columns.size() ||
      columns.size() > Row::kMaxColumns || !std::ranges::all_of(columns, matches)) {
    throw_mismatch(concat("Table capstan.", RelationGetRelationName(relation), " has other columns or is not a heap."));
  }
}

std::optional<int> column_required_by(List* predicate) {
  if (list_length(predicate) != 1 || !IsA(linitial(predicate), NullTest)) return std::nullopt;
  const auto* test = static_cast<NullTest*>(linitial(predicate));
  if (test->nulltesttype != IS_NOT_NULL || !IsA(test->arg, Var)) return std::nullopt;
  return reinterpret_cast<Var*>(test->arg)->varattno - 1;
}

IndexLayout describe_index(Oid oid) {
  Relation index = guard([&] { return index_open(oid, AccessShareLock); });
  List* predicate = guard([&] { return RelationGetIndexPredicate(index); });
  IndexLayout layout{
      .oid = oid, .name = RelationGetRelationName(index), .required_column = column_required_by(predicate)};
  layout.is_plain = index->rd_rel->relam == BTREE_AM_OID && (predicate == NIL || layout.required_column) &&
                    guard([&] { return RelationGetIndexExpressions(index); }) == NIL;
  layout.is_on_places = index->rd_opcintype[0] == static_cast<Oid>(Type::bytea);
  guard([&] { index_close(index, AccessShareLock); });
  return layout;
}

}  // namespace

Table::Table(const char* name, std::initializer_list<AnyColumn> columns) : name_(name), columns_(columns) {
  all_tables().push_back(this);
}

void catch_up_with_changes() {
  guard([] { AcceptInvalidationMessages(); });
}

void TableLayout::invalidate(Datum /*argument*/, Oid relation) {
  for (Table* table : all_tables()) {
    if (relation != InvalidOid && relation != table->oid_) continue;
    ++table->revision_;
    table->layout_.reset();
  }
}

Relation TableLayout::open(Table& table, LOCKMODE mode, std::shared_ptr<const TableLayout>& layout) {
  static bool listening = false;
  if (!std::exchange(listening, true)) guard([] { CacheRegisterRelcacheCallback(invalidate, 0); });

  // Taking the lock is what brings news of a dropped table or a new index.
  for (;;) {
    if (!table.layout_) table.oid_ = oid_of(table.name_);
    const uint64_t revision = table.revision_;
    Relation relation = guard([&] {
      LockRelationOid(table.oid_, mode);
      // With no news, it is known to exist.
      return table.layout_ ? table_open(table.oid_, NoLock) : open_if_still_there(table.oid_, mode);
    });
    if (relation == nullptr) {
      table.layout_.reset();
      continue;
    }
    layout = table.layout_;
    if (layout) return relation;

    check_columns(relation, table.columns_);
    auto described = std::make_shared<TableLayout>();
    List* indexes = guard([&] { return RelationGetIndexList(relation); });
    for (int i = 0; i < list_length(indexes); ++i)
      described->indexes.push_back(describe_index(list_nth_oid(indexes, i)));
    if (revision == table.revision_) table.layout_ = described;
    layout = described;
    return relation;
  }
}

OpenTable::OpenTable(Table& table, Access access)
    : lock_mode_(access == Access::write ? RowExclusiveLock : AccessShareLock) {
  if (access == Access::write && (XactReadOnly || IsInParallelMode())) {
    guard([] {
      const char* action = "this pg_capstan function";
      PreventCommandIfReadOnly(action);
      PreventCommandIfParallelMode(action);
    });
  }
  relation_ = TableLayout::open(table, lock_mode_, layout_);
  const size_t count = layout_->indexes.size();
  indexes_ = static_cast<OpenIndex*>(allocate(memory_, count * sizeof(OpenIndex)));
  std::fill_n(indexes_, count, OpenIndex{});
}

OpenTable::~OpenTable() {
  release([this] {
    for (const OpenIndex& index : std::span(indexes_, layout_->indexes.size())) {
      if (index.idle_scan != nullptr) index_endscan(index.idle_scan);
      if (index.held != nullptr) pfree(index.held);
      if (index.relation != nullptr) index_close(index.relation, lock_mode_);
    }
    // A claim that found nothing may go on to wait, and should not hold up VACUUM FULL or a dump meanwhile.
    table_close(relation_, written_ ? NoLock : lock_mode_);
    pfree(indexes_);
    if (written_) CommandCounterIncrement();
  });
}

OpenTable::OpenIndex& OpenTable::open_index(size_t number) {
  OpenIndex& index = indexes_[number];
  index.layout = &layout_->indexes[number];
  if (index.relation == nullptr) index.relation = guard([&] { return index_open(index.layout->oid, lock_mode_); });
  return index;
}

OpenTable::OpenIndex& OpenTable::open_to_read(Index index) {
  write_held_entries();
  const auto found = std::ranges::find(layout_->indexes, Text(index.name), &IndexLayout::name);
  if (found == layout_->indexes.end() || !found->is_plain)
    throw_mismatch(concat("Index capstan.", index.name, " is missing."));
  return open_index(found - layout_->indexes.begin());
}

void check_all_tables() {
  for (Table* table : all_tables()) const OpenTable open(*table, Access::read);
}

void announce_change_to(RelationData* table) {
  guard([&] { CacheInvalidateRelcache(table); });
}

void OpenTable::announce_change() {
  written_ = true;
  announce_change_to(relation_);
  // Invalidations reach this session at the end of a command that is known to have written.
  guard([] { GetCurrentCommandId(true); });
  advance_command();
}

uint64_t storage_id_of(RelationData* table) {
  return static_cast<uint64_t>(MyDatabaseId) << 32U | table->rd_rel->relfilenode;
}

uint64_t OpenTable::storage_id() const { return storage_id_of(relation_); }

int64_t Sequence::next() {
  if (const uint32_t extension = installation().extension; extension != extension_) {
    oid_ = oid_of(name_);
    extension_ = extension;
  }
  return guard([this] { return nextval_internal(oid_, false); });
}

}  // namespace capstan::pg
