// Written by ./dev generate from src/schedule/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::schedule_run {

inline constexpr pg::Column<int64_t> kId{0, "id"};
inline constexpr pg::Column<int64_t> kOrdinal{1, "ordinal"};
inline constexpr pg::Column<Instant> kScheduledAt{2, "scheduled_at"};
inline constexpr pg::Column<std::optional<Instant>> kStartedAt{3, "started_at"};
inline constexpr pg::Column<std::optional<Instant>> kFinishedAt{4, "finished_at"};
inline constexpr pg::Column<pg::Text> kSchedule{5, "schedule"};
inline constexpr pg::Column<pg::Text> kConsumerGroup{6, "consumer_group"};
inline constexpr pg::Column<std::optional<pg::Text>> kWorkflowId{7, "workflow_id"};
inline constexpr pg::Column<std::optional<pg::Text>> kStatus{8, "status"};
inline constexpr pg::Column<std::optional<pg::Text>> kError{9, "error"};
inline constexpr pg::Column<pg::Text> kQueue{10, "queue"};

inline constexpr pg::Index kPrimaryKey{
    0, "schedule_run_pkey",
    "CREATE UNIQUE INDEX schedule_run_pkey ON capstan.schedule_run USING btree (id, consumer_group)",
    pg::PlainIndex{2, {0, 6}, true}};
inline constexpr pg::Index kBySchedule{
    1, "schedule_run_by_schedule",
    "CREATE INDEX schedule_run_by_schedule ON capstan.schedule_run USING btree (schedule, ordinal)",
    pg::PlainIndex{2, {5, 1}, false}};

extern pg::Table table;

}  // namespace capstan::schema::schedule_run
