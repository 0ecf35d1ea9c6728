// Written by ./dev generate from src/queue/store/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::dependency {

inline constexpr pg::Column<int64_t> kParent{0, "parent"};
inline constexpr pg::Column<int64_t> kChild{1, "child"};

inline constexpr pg::Index kPrimaryKey{
    0, "dependency_pkey", "CREATE UNIQUE INDEX dependency_pkey ON capstan.dependency USING btree (parent, child)",
    pg::PlainIndex{2, {0, 1}, true}};
inline constexpr pg::Index kByChild{
    1, "dependency_by_child", "CREATE INDEX dependency_by_child ON capstan.dependency USING btree (child, parent)",
    pg::PlainIndex{2, {1, 0}, false}};

extern pg::Table table;

}  // namespace capstan::schema::dependency
