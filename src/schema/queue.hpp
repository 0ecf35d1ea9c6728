// Written by ./dev generate from src/queue/api/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::queue {

inline constexpr pg::Column<pg::Text> kQueue{0, "queue"};
inline constexpr pg::Column<std::optional<Duration>> kLeaseDuration{1, "lease_duration"};
inline constexpr pg::Column<std::optional<int32_t>> kMaxAttempts{2, "max_attempts"};
inline constexpr pg::Column<std::optional<Duration>> kBackoffBase{3, "backoff_base"};
inline constexpr pg::Column<std::optional<Duration>> kBackoffMax{4, "backoff_max"};
inline constexpr pg::Column<std::optional<Duration>> kDeadRetention{5, "dead_retention"};
inline constexpr pg::Column<std::optional<Duration>> kDoneRetention{6, "done_retention"};
inline constexpr pg::Column<std::optional<pg::Text>> kOnExhausted{7, "on_exhausted"};
inline constexpr pg::Column<std::optional<pg::Text>> kDeadLetterQueue{8, "dead_letter_queue"};
inline constexpr pg::Column<std::optional<bool>> kNotify{9, "notify"};
inline constexpr pg::Column<std::optional<int32_t>> kConcurrency{10, "concurrency"};
inline constexpr pg::Column<std::optional<int32_t>> kWorkerConcurrency{11, "worker_concurrency"};
inline constexpr pg::Column<std::optional<int32_t>> kRateLimit{12, "rate_limit"};
inline constexpr pg::Column<std::optional<Duration>> kRatePeriod{13, "rate_period"};
inline constexpr pg::Column<std::optional<int32_t>> kPartitionConcurrency{14, "partition_concurrency"};
inline constexpr pg::Column<std::optional<int32_t>> kPartitionWorkerConcurrency{15, "partition_worker_concurrency"};
inline constexpr pg::Column<std::optional<int32_t>> kPartitionRateLimit{16, "partition_rate_limit"};
inline constexpr pg::Column<std::optional<Duration>> kPartitionRatePeriod{17, "partition_rate_period"};
inline constexpr pg::Column<std::optional<bool>> kOrdered{18, "ordered"};
inline constexpr pg::Column<std::optional<bool>> kFair{19, "fair"};
inline constexpr pg::Column<std::optional<Duration>> kWorkflowRetention{20, "workflow_retention"};
inline constexpr pg::Column<std::optional<pg::Text>> kApp{21, "app"};
inline constexpr pg::Column<std::optional<Instant>> kPausedUntil{22, "paused_until"};
inline constexpr pg::Column<std::optional<pg::Vector<pg::Text>>> kConsumerGroups{23, "consumer_groups"};
inline constexpr pg::Column<std::optional<Duration>> kTimeout{24, "timeout"};

inline constexpr pg::Index kPrimaryKey{0, "queue_pkey",
                                       "CREATE UNIQUE INDEX queue_pkey ON capstan.queue USING btree (queue)",
                                       pg::PlainIndex{1, {0}, true}};

extern pg::Table table;

}  // namespace capstan::schema::queue
