// Written by ./dev generate from src/queue/store/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::id_checkpoint {

inline constexpr pg::Column<bool> kOnlyRow{0, "only_row"};
inline constexpr pg::Column<int64_t> kId{1, "id"};

inline constexpr pg::Index kPrimaryKey{
    0, "id_checkpoint_pkey", "CREATE UNIQUE INDEX id_checkpoint_pkey ON capstan.id_checkpoint USING btree (only_row)",
    pg::PlainIndex{1, {0}, true}};

extern pg::Table table;

}  // namespace capstan::schema::id_checkpoint
