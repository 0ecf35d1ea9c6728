// Written by ./dev generate from src/access/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::access_grant {

inline constexpr pg::Column<pg::Text> kRoleName{0, "role_name"};
inline constexpr pg::Column<pg::Text> kLevel{1, "level"};
inline constexpr pg::Column<std::optional<uint32_t>> kRoleId{2, "role_id"};
inline constexpr pg::Column<pg::Vector<pg::Text>> kQueues{3, "queues"};

inline constexpr pg::Index kPrimaryKey{
    0, "access_grant_pkey",
    "CREATE UNIQUE INDEX access_grant_pkey ON capstan.access_grant USING btree (role_name, level)",
    pg::PlainIndex{2, {0, 1}, true}};

extern pg::Table table;

}  // namespace capstan::schema::access_grant
