// Written by ./dev generate from src/handler/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::handler {

inline constexpr pg::Column<pg::Text> kQueue{0, "queue"};
inline constexpr pg::Column<pg::Text> kConsumerGroup{1, "consumer_group"};
inline constexpr pg::Column<pg::Text> kName{2, "name"};
inline constexpr pg::Column<pg::Text> kFunctionSchema{3, "function_schema"};
inline constexpr pg::Column<pg::Text> kFunctionName{4, "function_name"};
inline constexpr pg::Column<bool> kTakesPayload{5, "takes_payload"};
inline constexpr pg::Column<int32_t> kConcurrency{6, "concurrency"};
inline constexpr pg::Column<pg::Text> kRunAs{7, "run_as"};
inline constexpr pg::Column<uint32_t> kRoleId{8, "role_id"};

inline constexpr pg::Index kPrimaryKey{
    0, "handler_pkey", "CREATE UNIQUE INDEX handler_pkey ON capstan.handler USING btree (queue, consumer_group, name)",
    pg::PlainIndex{3, {0, 1, 2}, true}};

extern pg::Table table;

}  // namespace capstan::schema::handler
