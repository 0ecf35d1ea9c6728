// Written by ./dev generate from src/workflow/store/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::workflow {

inline constexpr pg::Column<int64_t> kId{0, "id"};
inline constexpr pg::Column<Instant> kCreatedAt{1, "created_at"};
inline constexpr pg::Column<int32_t> kRound{2, "round"};
inline constexpr pg::Column<int32_t> kPriority{3, "priority"};
inline constexpr pg::Column<int32_t> kMaxAttempts{4, "max_attempts"};
inline constexpr pg::Column<bool> kSuspended{5, "suspended"};
inline constexpr pg::Column<bool> kHasWaited{6, "has_waited"};
inline constexpr pg::Column<bool> kGracefulTimeout{7, "graceful_timeout"};
inline constexpr pg::Column<bool> kCancelDelivered{8, "cancel_delivered"};
inline constexpr pg::Column<pg::Text> kWorkflowId{9, "workflow_id"};
inline constexpr pg::Column<pg::Text> kState{10, "state"};
inline constexpr pg::Column<pg::Text> kName{11, "name"};
inline constexpr pg::Column<pg::Text> kQueue{12, "queue"};
inline constexpr pg::Column<std::optional<Instant>> kStartedAt{13, "started_at"};
inline constexpr pg::Column<std::optional<Duration>> kTimeout{14, "timeout"};
inline constexpr pg::Column<std::optional<Instant>> kDeadline{15, "deadline"};
inline constexpr pg::Column<std::optional<Instant>> kFinishedAt{16, "finished_at"};
inline constexpr pg::Column<std::optional<Place>> kPlace{17, "place"};
inline constexpr pg::Column<std::optional<pg::Text>> kCancelReason{18, "cancel_reason"};
inline constexpr pg::Column<std::optional<pg::Text>> kApp{19, "app"};
inline constexpr pg::Column<std::optional<pg::Text>> kAppVersion{20, "app_version"};
inline constexpr pg::Column<std::optional<pg::Text>> kPartitionKey{21, "partition_key"};
inline constexpr pg::Column<std::optional<pg::Text>> kDedupKey{22, "dedup_key"};
inline constexpr pg::Column<std::optional<pg::Text>> kRequestId{23, "request_id"};
inline constexpr pg::Column<std::optional<Lease>> kFirstLease{24, "first_lease"};
inline constexpr pg::Column<std::optional<pg::Text>> kSchedule{25, "schedule"};
inline constexpr pg::Column<std::optional<pg::Text>> kParentId{26, "parent_id"};
inline constexpr pg::Column<std::optional<int64_t>> kParent{27, "parent"};
inline constexpr pg::Column<std::optional<int32_t>> kParentRound{28, "parent_round"};
inline constexpr pg::Column<std::optional<int32_t>> kParentStep{29, "parent_step"};
inline constexpr pg::Column<std::optional<pg::Text>> kForkedFrom{30, "forked_from"};
inline constexpr pg::Column<std::optional<int64_t>> kForkSource{31, "fork_source"};
inline constexpr pg::Column<std::optional<int32_t>> kAttempts{32, "attempts"};
inline constexpr pg::Column<std::optional<pg::Text>> kWorker{33, "worker"};
inline constexpr pg::Column<std::optional<pg::Json>> kAttributes{34, "attributes"};
inline constexpr pg::Column<std::optional<pg::Json>> kMetadata{35, "metadata"};
inline constexpr pg::Column<std::optional<pg::Json>> kInput{36, "input"};
inline constexpr pg::Column<std::optional<pg::Json>> kOutput{37, "output"};
inline constexpr pg::Column<std::optional<pg::Json>> kError{38, "error"};
inline constexpr pg::Column<std::optional<pg::Text>> kOrderKey{39, "order_key"};
inline constexpr pg::Column<std::optional<Instant>> kClaimedAt{40, "claimed_at"};
inline constexpr pg::Column<std::optional<pg::Json>> kAttemptLog{41, "attempt_log"};
inline constexpr pg::Column<std::optional<pg::Text>> kParentTopic{42, "parent_topic"};

inline constexpr pg::Index kPrimaryKey{
    0, "workflow_pkey", "CREATE UNIQUE INDEX workflow_pkey ON capstan.workflow USING btree (workflow_id)",
    pg::PlainIndex{1, {9}, true}};
inline constexpr pg::Index kByAttributes{1, "workflow_by_attributes",
                                         "CREATE INDEX workflow_by_attributes ON capstan.workflow USING gin "
                                         "(attributes jsonb_path_ops) WHERE (attributes IS NOT NULL)"};
inline constexpr pg::Index kByCreation{2, "workflow_by_creation",
                                       "CREATE INDEX workflow_by_creation ON capstan.workflow USING btree (created_at)",
                                       pg::PlainIndex{1, {1}, false}};
inline constexpr pg::Index kByFinish{
    3, "workflow_by_finish", "CREATE INDEX workflow_by_finish ON capstan.workflow USING btree (state, finished_at, id)",
    pg::PlainIndex{3, {10, 16, 0}, false}};
inline constexpr pg::Index kByName{
    4, "workflow_by_name",
    "CREATE INDEX workflow_by_name ON capstan.workflow USING btree (name, state, finished_at, id)",
    pg::PlainIndex{4, {11, 10, 16, 0}, false}};
inline constexpr pg::Index kByParent{5, "workflow_by_parent",
                                     "CREATE INDEX workflow_by_parent ON capstan.workflow USING btree (parent_id, "
                                     "parent_round, parent_step) WHERE (parent_id IS NOT NULL)",
                                     pg::PlainIndex{3, {26, 28, 29}, false, 26}};
inline constexpr pg::Index kByParentAndFinish{6, "workflow_by_parent_and_finish",
                                              "CREATE INDEX workflow_by_parent_and_finish ON capstan.workflow USING "
                                              "btree (parent_id, state, finished_at, id) WHERE (parent_id IS NOT NULL)",
                                              pg::PlainIndex{4, {26, 10, 16, 0}, false, 26}};
inline constexpr pg::Index kByPlace{
    7, "workflow_by_place",
    "CREATE INDEX workflow_by_place ON capstan.workflow USING btree (place) WHERE (place IS NOT NULL)",
    pg::PlainIndex{1, {17}, false, 17}};
inline constexpr pg::Index kByQueue{
    8, "workflow_by_queue",
    "CREATE INDEX workflow_by_queue ON capstan.workflow USING btree (queue, state, finished_at, id)",
    pg::PlainIndex{4, {12, 10, 16, 0}, false}};
inline constexpr pg::Index kBySchedule{9, "workflow_by_schedule",
                                       "CREATE INDEX workflow_by_schedule ON capstan.workflow USING btree (schedule, "
                                       "state, finished_at, id) WHERE (schedule IS NOT NULL)",
                                       pg::PlainIndex{4, {25, 10, 16, 0}, false, 25}};
inline constexpr pg::Index kBySource{
    10, "workflow_by_source",
    "CREATE INDEX workflow_by_source ON capstan.workflow USING btree (forked_from) WHERE (forked_from IS NOT NULL)",
    pg::PlainIndex{1, {30}, false, 30}};
inline constexpr pg::Index kByState{
    11, "workflow_by_state", "CREATE INDEX workflow_by_state ON capstan.workflow USING btree (state, created_at)",
    pg::PlainIndex{2, {10, 1}, false}};
inline constexpr pg::Index kByVersion{12, "workflow_by_version",
                                      "CREATE INDEX workflow_by_version ON capstan.workflow USING btree (app_version, "
                                      "state, finished_at, id) WHERE (app_version IS NOT NULL)",
                                      pg::PlainIndex{4, {20, 10, 16, 0}, false, 20}};
inline constexpr pg::Index kById{13, "workflow_id_key",
                                 "CREATE UNIQUE INDEX workflow_id_key ON capstan.workflow USING btree (id)",
                                 pg::PlainIndex{1, {0}, true}};

extern pg::Table table;

}  // namespace capstan::schema::workflow
