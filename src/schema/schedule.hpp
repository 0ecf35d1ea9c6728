// Written by ./dev generate from src/schedule/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::schedule {

inline constexpr pg::Column<pg::Text> kName{0, "name"};
inline constexpr pg::Column<pg::Text> kCron{1, "cron"};
inline constexpr pg::Column<pg::Text> kTimeZone{2, "time_zone"};
inline constexpr pg::Column<pg::Text> kQueue{3, "queue"};
inline constexpr pg::Column<std::optional<pg::Text>> kWorkflow{4, "workflow"};
inline constexpr pg::Column<std::optional<pg::Json>> kPayload{5, "payload"};
inline constexpr pg::Column<pg::Text> kCatchUp{6, "catch_up"};
inline constexpr pg::Column<pg::Text> kOverlap{7, "overlap"};
inline constexpr pg::Column<std::optional<pg::Text>> kApp{8, "app"};
inline constexpr pg::Column<bool> kPaused{9, "paused"};
inline constexpr pg::Column<std::optional<Instant>> kLastFiredAt{10, "last_fired_at"};
inline constexpr pg::Column<std::optional<Instant>> kNextFireAt{11, "next_fire_at"};
inline constexpr pg::Column<std::optional<int64_t>> kLastJobId{12, "last_job_id"};
inline constexpr pg::Column<std::optional<pg::Text>> kLastWorkflowId{13, "last_workflow_id"};
inline constexpr pg::Column<std::optional<Instant>> kBackfillNextAt{14, "backfill_next_at"};
inline constexpr pg::Column<std::optional<Instant>> kBackfillUntil{15, "backfill_until"};
inline constexpr pg::Column<std::optional<pg::Text>> kLastError{16, "last_error"};
inline constexpr pg::Column<std::optional<Instant>> kDueAt{17, "due_at"};
inline constexpr pg::Column<std::optional<pg::Text>> kJobName{18, "job_name"};
inline constexpr pg::Column<std::optional<int32_t>> kPriority{19, "priority"};
inline constexpr pg::Column<std::optional<int32_t>> kMaxAttempts{20, "max_attempts"};
inline constexpr pg::Column<std::optional<Duration>> kTimeout{21, "timeout"};
inline constexpr pg::Column<std::optional<Duration>> kExpiresIn{22, "expires_in"};
inline constexpr pg::Column<std::optional<pg::Text>> kPartitionKey{23, "partition_key"};
inline constexpr pg::Column<std::optional<pg::Json>> kMetadata{24, "metadata"};
inline constexpr pg::Column<std::optional<pg::Text>> kSql{25, "sql"};
inline constexpr pg::Column<std::optional<pg::Text>> kRunAs{26, "run_as"};
inline constexpr pg::Column<std::optional<uint32_t>> kRoleId{27, "role_id"};

inline constexpr pg::Index kPrimaryKey{0, "schedule_pkey",
                                       "CREATE UNIQUE INDEX schedule_pkey ON capstan.schedule USING btree (name)",
                                       pg::PlainIndex{1, {0}, true}};
inline constexpr pg::Index kByDueAt{
    1, "schedule_by_due_at",
    "CREATE INDEX schedule_by_due_at ON capstan.schedule USING btree (due_at) WHERE (due_at IS NOT NULL)",
    pg::PlainIndex{1, {17}, false, 17}};
inline constexpr pg::Index kByWithSql{
    2, "schedule_with_sql",
    "CREATE INDEX schedule_with_sql ON capstan.schedule USING btree (role_id) WHERE (role_id IS NOT NULL)",
    pg::PlainIndex{1, {27}, false, 27}};

extern pg::Table table;

}  // namespace capstan::schema::schedule
