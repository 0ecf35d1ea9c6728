// Finding, checking, opening and closing tables.
#include "pg/catalog/installation.hpp"
#include "pg/storage/table_layout.hpp"

extern "C" {
#include <access/table.h>
#include <catalog/pg_am_d.h>
#include <nodes/primnodes.h>
#include <storage/lmgr.h>
#include <tcop/utility.h>
#include <utils/inval.h>
#include <utils/relcache.h>
#include <utils/typcache.h>
}

namespace capstan::pg {
namespace {

std::vector<Table*>& registered_tables() {
  static std::vector<Table*> tables;
  return tables;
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
  const AttrNumber column = reinterpret_cast<Var*>(test->arg)->varattno;
  return column > 0 ? std::optional(column - 1) : std::nullopt;
}

// Nothing unless it sorts as a fresh index on those columns would.
std::optional<PlainIndex> plain_definition(Relation table, Relation index, const IndexLayout& layout) {
  const FormData_pg_index* stored = index->rd_index;
  PlainIndex plain{.width = static_cast<size_t>(stored->indnatts),
                   .is_unique = stored->indisunique,
                   .required_column = layout.required_column};
  if (!layout.is_plain || stored->indnatts != stored->indnkeyatts || plain.width > PlainIndex::kMaxColumns)
    return std::nullopt;
  for (size_t i = 0; i < plain.width; ++i) {
    plain.columns[i] = stored->indkey.values[i] - 1;
    const FormData_pg_attribute* column = TupleDescAttr(RelationGetDescr(table), plain.columns[i]);
    const Oid family = guard([&] { return lookup_type_cache(column->atttypid, TYPECACHE_BTREE_OPFAMILY)->btree_opf; });
    if (index->rd_indoption[i] != 0 || index->rd_indcollation[i] != column->attcollation ||
        index->rd_opfamily[i] != family)
      return std::nullopt;
  }
  return plain;
}

void add_index(TableLayout& described, Relation table, Oid oid, std::span<const Index> needed) {
  Relation index = guard([&] { return index_open(oid, AccessShareLock); });
  List* predicate = guard([&] { return RelationGetIndexPredicate(index); });
  IndexLayout layout{.oid = oid, .required_column = column_required_by(predicate)};
  layout.is_plain = index->rd_rel->relam == BTREE_AM_OID && (predicate == NIL || layout.required_column) &&
                    guard([&] { return RelationGetIndexExpressions(index); }) == NIL;
  layout.is_on_places = index->rd_opcintype[0] == static_cast<Oid>(Type::bytea);

  // One that is being built or dropped concurrently is written to, but lacks rows.
  const std::optional<PlainIndex> plain = plain_definition(table, index, layout);
  for (const Index& wanted : needed) {
    const bool matches =
        wanted.plain ? wanted.plain == plain : strcmp(wanted.name, RelationGetRelationName(index)) == 0;
    if (matches && index->rd_index->indisvalid) described.serving[wanted.number] = described.indexes.size();
  }
  described.indexes.push_back(layout);
  guard([&] { index_close(index, AccessShareLock); });
}

}  // namespace

Table::Table(const char* name, std::initializer_list<AnyColumn> columns, std::initializer_list<Index> indexes)
    : name_(name), columns_(columns), indexes_(indexes) {
  registered_tables().push_back(this);
}

std::span<Table* const> all_tables() { return registered_tables(); }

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
    if (!table.layout_) table.oid_ = relation_id(table.name_);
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
    described->serving.resize(table.indexes_.size());
    for (int i = 0; i < list_length(indexes); ++i)
      add_index(*described, relation, list_nth_oid(indexes, i), table.indexes_);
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
    // A claim that found nothing may go on to wait, and should not hold up VACUUM FULL or a dump meanwhile.
    // A writer keeps the indexes' locks too, which its later calls then have for nothing.
    const LOCKMODE released = written_ ? NoLock : lock_mode_;
    for (const OpenIndex& index : std::span(indexes_, layout_->indexes.size())) {
      if (index.idle_scan != nullptr) index_endscan(index.idle_scan);
      if (index.held != nullptr) pfree(index.held);
      if (index.relation != nullptr) index_close(index.relation, released);
    }
    table_close(relation_, released);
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

void OpenTable::require(const Index& index) const {
  if (layout_->serving[index.number]) return;
  throw Error(sqlstate::kSchemaMismatch, concat("index capstan.", index.name, " is missing or not valid"),
              "Calls that need it fail until there is a valid index of the same definition. No work is lost.",
              concat("Unless it is being built, drop what is left of it and run: ", index.definition));
}

OpenTable::OpenIndex& OpenTable::open_to_read(const Index& index) {
  write_held_entries();
  require(index);
  return open_index(*layout_->serving[index.number]);
}

void check_all_tables() {
  for (Table* table : all_tables()) {
    const OpenTable open(*table, Access::read);
    for (const Index& index : table->indexes()) open.require(index);
  }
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

}  // namespace capstan::pg
