// Written by ./dev generate from src/queue/store/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::batch {

inline constexpr pg::Column<int64_t> kBatchId{0, "batch_id"};
inline constexpr pg::Column<Instant> kCreatedAt{1, "created_at"};
inline constexpr pg::Column<int64_t> kTotal{2, "total"};
inline constexpr pg::Column<int64_t> kSucceeded{3, "succeeded"};
inline constexpr pg::Column<int64_t> kFailed{4, "failed"};
inline constexpr pg::Column<int64_t> kCancelled{5, "cancelled"};
inline constexpr pg::Column<Duration> kRetention{6, "retention"};
inline constexpr pg::Column<std::optional<Instant>> kSealedAt{7, "sealed_at"};
inline constexpr pg::Column<std::optional<Instant>> kCancelledAt{8, "cancelled_at"};
inline constexpr pg::Column<std::optional<Instant>> kFinishedAt{9, "finished_at"};
inline constexpr pg::Column<std::optional<int64_t>> kFinishJobId{10, "finish_job_id"};
inline constexpr pg::Column<pg::Text> kBatch{11, "batch"};
inline constexpr pg::Column<std::optional<pg::Text>> kFinishQueue{12, "finish_queue"};
inline constexpr pg::Column<std::optional<pg::Text>> kFinishName{13, "finish_name"};
inline constexpr pg::Column<std::optional<Place>> kTimerPlace{14, "timer_place"};
inline constexpr pg::Column<pg::Json> kFinishPayload{15, "finish_payload"};
inline constexpr pg::Column<pg::Vector<pg::Text>> kReach{16, "reach"};

inline constexpr pg::Index kPrimaryKey{0, "batch_pkey",
                                       "CREATE UNIQUE INDEX batch_pkey ON capstan.batch USING btree (batch)",
                                       pg::PlainIndex{1, {11}, true}};
inline constexpr pg::Index kById{1, "batch_by_id",
                                 "CREATE UNIQUE INDEX batch_by_id ON capstan.batch USING btree (batch_id)",
                                 pg::PlainIndex{1, {0}, true}};
inline constexpr pg::Index kByTimerPlace{
    2, "batch_timer_place",
    "CREATE INDEX batch_timer_place ON capstan.batch USING btree (timer_place) WHERE (timer_place IS NOT NULL)",
    pg::PlainIndex{1, {14}, false, 14}};

extern pg::Table table;

}  // namespace capstan::schema::batch
