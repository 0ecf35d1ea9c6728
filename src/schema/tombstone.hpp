// Written by ./dev generate from src/queue/store/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::tombstone {

inline constexpr pg::Column<int64_t> kId{0, "id"};
inline constexpr pg::Column<int64_t> kLeaseSecret{1, "lease_secret"};
inline constexpr pg::Column<bool> kCancelled{2, "cancelled"};
inline constexpr pg::Column<std::optional<bool>> kIsHorizon{3, "is_horizon"};
inline constexpr pg::Column<pg::Text> kQueue{4, "queue"};
inline constexpr pg::Column<pg::Text> kConsumerGroup{5, "consumer_group"};
inline constexpr pg::Column<std::optional<pg::Text>> kAttemptOutcome{6, "attempt_outcome"};
inline constexpr pg::Column<std::optional<Place>> kTimerPlace{7, "timer_place"};
inline constexpr pg::Column<std::optional<pg::Text>> kError{8, "error"};
inline constexpr pg::Column<std::optional<int64_t>> kVoidFrom{9, "void_from"};

inline constexpr pg::Index kPrimaryKey{
    0, "tombstone_pkey", "CREATE UNIQUE INDEX tombstone_pkey ON capstan.tombstone USING btree (id, lease_secret)",
    pg::PlainIndex{2, {0, 1}, true}};
inline constexpr pg::Index kByHorizon{
    1, "tombstone_horizon",
    "CREATE INDEX tombstone_horizon ON capstan.tombstone USING btree (id) WHERE (is_horizon IS NOT NULL)",
    pg::PlainIndex{1, {0}, false, 3}};
inline constexpr pg::Index kByTimerPlace{
    2, "tombstone_timer_place",
    "CREATE INDEX tombstone_timer_place ON capstan.tombstone USING btree (timer_place) WHERE (timer_place IS NOT NULL)",
    pg::PlainIndex{1, {7}, false, 7}};
inline constexpr pg::Index kByVoid{
    3, "tombstone_void",
    "CREATE INDEX tombstone_void ON capstan.tombstone USING btree (id) WHERE (void_from IS NOT NULL)",
    pg::PlainIndex{1, {0}, false, 9}};

extern pg::Table table;

}  // namespace capstan::schema::tombstone
