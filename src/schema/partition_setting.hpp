// Written by ./dev generate from src/queue/api/partitions.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::partition_setting {

inline constexpr pg::Column<pg::Text> kQueue{0, "queue"};
inline constexpr pg::Column<pg::Text> kPartitionKey{1, "partition_key"};
inline constexpr pg::Column<std::optional<int32_t>> kConcurrency{2, "concurrency"};
inline constexpr pg::Column<std::optional<int32_t>> kRateLimit{3, "rate_limit"};
inline constexpr pg::Column<std::optional<Duration>> kRatePeriod{4, "rate_period"};
inline constexpr pg::Column<std::optional<int32_t>> kWeight{5, "weight"};

inline constexpr pg::Index kPrimaryKey{
    0, "partition_setting_pkey",
    "CREATE UNIQUE INDEX partition_setting_pkey ON capstan.partition_setting USING btree (queue, partition_key)",
    pg::PlainIndex{2, {0, 1}, true}};
inline constexpr pg::Index kByConcurrency{1, "partition_setting_concurrency",
                                          "CREATE INDEX partition_setting_concurrency ON capstan.partition_setting "
                                          "USING btree (queue) WHERE (concurrency IS NOT NULL)",
                                          pg::PlainIndex{1, {0}, false, 2}};
inline constexpr pg::Index kByRateLimit{2, "partition_setting_rate_limit",
                                        "CREATE INDEX partition_setting_rate_limit ON capstan.partition_setting USING "
                                        "btree (queue) WHERE (rate_limit IS NOT NULL)",
                                        pg::PlainIndex{1, {0}, false, 3}};
inline constexpr pg::Index kByWeight{
    3, "partition_setting_weight",
    "CREATE INDEX partition_setting_weight ON capstan.partition_setting USING btree (queue) WHERE (weight IS NOT NULL)",
    pg::PlainIndex{1, {0}, false, 5}};

extern pg::Table table;

}  // namespace capstan::schema::partition_setting
