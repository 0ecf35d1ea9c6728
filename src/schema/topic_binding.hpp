// Written by ./dev generate from src/queue/topic/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::topic_binding {

inline constexpr pg::Column<pg::Text> kPrefix{0, "prefix"};
inline constexpr pg::Column<pg::Text> kPattern{1, "pattern"};
inline constexpr pg::Column<pg::Text> kQueue{2, "queue"};

inline constexpr pg::Index kPrimaryKey{
    0, "topic_binding_pkey",
    "CREATE UNIQUE INDEX topic_binding_pkey ON capstan.topic_binding USING btree (prefix, pattern, queue)",
    pg::PlainIndex{3, {0, 1, 2}, true}};

extern pg::Table table;

}  // namespace capstan::schema::topic_binding
