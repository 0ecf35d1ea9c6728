// A table's description as the library knows it, and a row of that table.
#pragma once

#include <array>
#include <initializer_list>
#include <memory>
#include <vector>

#include "pg/value/value.hpp"

namespace capstan::pg {

// T is std::optional where the column may be NULL. Numbers count from 0, in the order of CREATE TABLE.
template <class T>
struct Column {
  int number;
  const char* name;
};

struct AnyColumn {
  template <class T>
  AnyColumn(Column<T> column) : number(column.number), name(column.name), type(Codec<T>::type) {}

  int number;
  const char* name;
  Type (*type)();
};

// A B-tree on plain columns, in their own order and collation, which the library can read and write by itself.
struct PlainIndex {
  static constexpr size_t kMaxColumns = 6;

  size_t width = 0;
  std::array<int, kMaxColumns> columns{};
  bool is_unique = false;
  // If it is partial: the column that must not be NULL.
  std::optional<int> required_column = {};

  friend bool operator==(const PlainIndex&, const PlainIndex&) = default;
};

// An index that the extension needs. Any valid one with the same plain definition will do, so that it can be replaced.
struct Index {
  size_t number;
  const char* name;
  const char* definition;
  std::optional<PlainIndex> plain = {};
};

struct TableLayout;

// One static object per table, in src/schema. Its columns are checked against the catalog before any row is touched.
class Table : Pinned {
 public:
  Table(const char* name, std::initializer_list<AnyColumn> columns, std::initializer_list<Index> indexes);

  [[nodiscard]] std::span<const AnyColumn> columns() const { return columns_; }
  [[nodiscard]] std::span<const Index> indexes() const { return indexes_; }

  // Changes whenever any transaction that called OpenTable::announce_change commits or, if it is this one, rolls back.
  // A cache of the table's rows compares it, after catch_up_with_changes.
  [[nodiscard]] uint64_t revision() const { return revision_; }

 private:
  friend class OpenTable;
  friend struct TableLayout;

  const char* name_;
  std::vector<AnyColumn> columns_;
  std::vector<Index> indexes_;
  uint32_t oid_ = 0;
  uint64_t revision_ = 1;
  std::shared_ptr<const TableLayout> layout_;
};

std::span<Table* const> all_tables();

void catch_up_with_changes();

struct Tid {
  uint32_t block = 0;
  uint16_t offset = 0;

  friend bool operator==(const Tid&, const Tid&) = default;
};

// Starts with every column NULL. Its text and JSON live in the memory context that was current when they were read or
// set.
class Row {
 public:
  static constexpr size_t kMaxColumns = 56;

  Row() { nulls_.fill(true); }

  template <class T>
  [[nodiscard]] T get(Column<T> column) const {
    return from_value<T>({.datum = datums_[column.number], .is_null = nulls_[column.number]});
  }

  template <class T>
  [[nodiscard]] bool has(Column<T> column) const {
    return !nulls_[column.number];
  }

  // The stored form, to pass on without decoding it.
  [[nodiscard]] Value value(const AnyColumn& column) const {
    return {datums_[column.number], nulls_[column.number], column.type()};
  }

  void set_value(const AnyColumn& column, const Value& value) {
    datums_[column.number] = value.datum;
    nulls_[column.number] = value.is_null;
  }

  template <class T>
  void set(Column<T> column, const std::type_identity_t<T>& value) {
    set_value(column, to_value(value));
  }

  [[nodiscard]] Tid tid() const { return tid_; }
  [[nodiscard]] bool is_loaded() const { return stored_ != nullptr; }

  // Frees what was read from the table, for a loop over very many rows. No copy of this row may be used afterwards.
  void discard() {
    if (stored_ != nullptr) deallocate(std::exchange(stored_, nullptr));
  }

 private:
  friend class OpenTable;

  std::array<RawDatum, kMaxColumns> datums_{};
  std::array<bool, kMaxColumns> nulls_;
  void* stored_ = nullptr;
  Tid tid_;
  // The command that wrote this version may be the current one.
  bool written_here_ = false;
};

}  // namespace capstan::pg
