// Written by ./dev generate from src/queue/store/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::batch_change {

inline constexpr pg::Column<int64_t> kBatchId{0, "batch_id"};
inline constexpr pg::Column<int64_t> kTotal{1, "total"};
inline constexpr pg::Column<int64_t> kSucceeded{2, "succeeded"};
inline constexpr pg::Column<int64_t> kFailed{3, "failed"};
inline constexpr pg::Column<int64_t> kCancelled{4, "cancelled"};
inline constexpr pg::Column<std::optional<Place>> kPlace{5, "place"};

inline constexpr pg::Index kPrimaryKey{
    0, "batch_change_pkey", "CREATE UNIQUE INDEX batch_change_pkey ON capstan.batch_change USING btree (place)",
    pg::PlainIndex{1, {5}, true}};
inline constexpr pg::Index kByBatch{1, "batch_change_by_batch",
                                    "CREATE INDEX batch_change_by_batch ON capstan.batch_change USING btree (batch_id)",
                                    pg::PlainIndex{1, {0}, false}};

extern pg::Table table;

}  // namespace capstan::schema::batch_change
