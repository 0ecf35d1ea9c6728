// Direct access to a table and its indexes, for rows that are too hot for a Statement or must not depend on a plan.
// Reads see everything committed so far and the transaction's own writes, at any isolation level.
#pragma once

#include <vector>

#include "pg/process/moment.hpp"
#include "pg/process/transaction.hpp"
#include "pg/storage/row.hpp"

struct RelationData;
struct HeapTupleData;

namespace capstan::pg {

enum class Access { read, write };
enum class RowLock { key_share, no_key_update, exclusive };
enum class Wait { block, skip };
enum class Locked { yes, busy, gone };
enum class Direction { forward, backward };

// What an index entry points at, counting transactions that are still open.
enum class Presence {
  gone,       // nobody will see it again
  just_left,  // deleted or updated by a transaction that committed after the Moment given
  left,       // deleted or updated by this transaction, which may still roll that back
  arriving,   // written by another open transaction
  leaving,    // being deleted or updated by another open transaction
  present,
};

struct Sighting {
  Presence presence = Presence::gone;
  // The open transaction that the presence depends on, if any: it may be this one.
  Xid xid = 0;
  // False for a row committed after a REPEATABLE READ or SERIALIZABLE transaction's snapshot.
  bool in_snapshot = true;
  // Empty if gone or left. Only a present row's TOASTed values may be read.
  Row row;
};

struct PlacedTid {
  Place place;
  Tid tid;
};

// Values for an index's leading columns, all to be equal; the next column may be bounded too.
// Value{} stands for IS NULL. A NULL that has a type equals nothing.
struct Key {
  std::initializer_list<Value> equal = {};
  std::optional<Value> at_least = std::nullopt;
  std::optional<Value> at_most = std::nullopt;
  // For several scans that must agree. Otherwise each takes a moment of its own.
  const Moment* as_of = nullptr;
};

class OpenTable : Pinned {
 public:
  // Access::write is refused in a read-only transaction.
  OpenTable(Table& table, Access access);
  ~OpenTable();

  // Visits matching rows in index order, as of one moment, until the visitor returns false. It may change the table.
  void scan(const Index& index, const Key& key, FunctionRef<bool(Row&)> visit,
            Direction direction = Direction::forward);
  std::optional<Row> find(const Index& index, std::initializer_list<Value> equal);
  // Like scan, but for every row that is not gone. A row that another transaction updates may be seen twice.
  void scan_dirty(const Index& index, const Key& key, FunctionRef<bool(Sighting&)> visit);

  // Appends the entries of an index on one Place column between two keys, inclusive, without reading the table.
  // It stops after `limit`, but never between equal places. Returns whether it reached the end of the range.
  bool read_places(const Index& index, const PlaceKey& low, const PlaceKey& high, size_t limit,
                   Vector<PlacedTid, 8>& places, Direction direction = Direction::forward);
  // The slot may have been reused since the index was read: compare the row's key.
  // A row whose presence is less than `least` is not loaded.
  Sighting inspect(Tid tid, const Moment* since = nullptr, Presence least = Presence::just_left);
  // Every version under an index entry that is not dead, with its writer unless that is known to have committed, and
  // its deleter if it has one. As for inspect, compare the row's key.
  void each_version(Tid tid, FunctionRef<void(const Row&, Xid writer, Xid deleter)> visit);
  // A version that this transaction has just updated or deleted.
  Row version_at(Tid tid);
  // Whether a slot remembered from an earlier call can be inspected. The table may have shrunk since.
  bool contains(Tid tid);

  // Locks the row's newest version and reloads the row from it, so check it again. See without_holding.
  Locked lock(Row& row, RowLock mode, Wait wait);
  // Waits for one transaction that has the row, if any has, and takes no lock.
  void wait_for_row(const Row& row);

  // A duplicate key raises 23505.
  void insert(Row& row);
  void insert(std::span<Row* const> rows);
  // These need the row locked, or otherwise safe from other writers.
  void update(Row& row);
  void remove(const Row& row);
  // These need no lock. They do nothing if another transaction has locked or changed the row since it was read.
  [[nodiscard]] bool try_update(Row& row);
  [[nodiscard]] bool try_remove(const Row& row);

  // Holds back the index entries of the body's writes, so that neighbours reach their leaf together. This object's
  // reads and deletes write them first. Nothing else can see them meanwhile, and the body may start no subtransaction.
  void batch_index_writes(FunctionRef<void()> body);
  void write_held_entries();

  // Throws unless the table has a valid index of that definition.
  void require(const Index& index) const;

  // Changes Table::revision for this session at once, and for the others at commit.
  void announce_change();
  // Differs for every table in the cluster, and after a TRUNCATE or a rewrite.
  [[nodiscard]] uint64_t storage_id() const;
  [[nodiscard]] bool has_written() const { return written_; }

 private:
  struct OpenIndex;

  struct HeldEntries {
    size_t rows = 0;
    bool are_updates = false;
    bool is_batching = false;
  };

  OpenIndex& open_index(size_t number);
  OpenIndex& open_to_read(const Index& index);
  int lock_page_of(Tid tid);
  void load(Row& row, HeapTupleData& tuple);
  void index_row(Row& row, HeapTupleData& tuple, bool is_update, bool summaries_only);
  void before_changing(const Row& row);
  bool write_update(Row& row, bool wait);
  bool write_delete(const Row& row, bool wait);
  bool lock_unchanged(const Row& row);
  Xid blocker_of(const Row& row);

  int lock_mode_;
  RelationData* relation_ = nullptr;
  std::shared_ptr<const TableLayout> layout_;
  OpenIndex* indexes_ = nullptr;
  MemoryContextData* memory_ = current_memory();
  std::optional<uint32_t> pruned_block_;
  bool written_ = false;
  HeldEntries held_;
};

// Throws if any table differs from its description, or lacks an index.
void check_all_tables();

// As OpenTable's, for the table of a trigger.
uint64_t storage_id_of(RelationData* table);
void announce_change_to(RelationData* table);

}  // namespace capstan::pg
