// Written by ./dev generate from src/queue/store/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::entry {

inline constexpr pg::Column<int64_t> kId{0, "id"};
inline constexpr pg::Column<Instant> kEnqueuedAt{1, "enqueued_at"};
inline constexpr pg::Column<Instant> kRunAt{2, "run_at"};
inline constexpr pg::Column<std::optional<Instant>> kClaimedAt{3, "claimed_at"};
inline constexpr pg::Column<std::optional<Instant>> kLeaseExpiresAt{4, "lease_expires_at"};
inline constexpr pg::Column<std::optional<int64_t>> kLeaseSecret{5, "lease_secret"};
inline constexpr pg::Column<std::optional<Instant>> kExpiresAt{6, "expires_at"};
inline constexpr pg::Column<std::optional<Instant>> kFinishedAt{7, "finished_at"};
inline constexpr pg::Column<std::optional<Instant>> kLapsedAt{8, "lapsed_at"};
inline constexpr pg::Column<std::optional<Instant>> kDebounceUntil{9, "debounce_until"};
inline constexpr pg::Column<std::optional<Duration>> kClaimDuration{10, "claim_duration"};
inline constexpr pg::Column<std::optional<Duration>> kLeaseDuration{11, "lease_duration"};
inline constexpr pg::Column<std::optional<Duration>> kBackoffBase{12, "backoff_base"};
inline constexpr pg::Column<std::optional<Duration>> kBackoffMax{13, "backoff_max"};
inline constexpr pg::Column<std::optional<Duration>> kDeadRetention{14, "dead_retention"};
inline constexpr pg::Column<std::optional<Duration>> kDoneRetention{15, "done_retention"};
inline constexpr pg::Column<int32_t> kPriority{16, "priority"};
inline constexpr pg::Column<int32_t> kAttempts{17, "attempts"};
inline constexpr pg::Column<std::optional<int32_t>> kMaxAttempts{18, "max_attempts"};
inline constexpr pg::Column<char> kState{19, "state"};
inline constexpr pg::Column<std::optional<bool>> kKeyReleased{20, "key_released"};
inline constexpr pg::Column<pg::Text> kConsumerGroup{21, "consumer_group"};
inline constexpr pg::Column<pg::Text> kQueue{22, "queue"};
inline constexpr pg::Column<std::optional<pg::Text>> kWorker{23, "worker"};
inline constexpr pg::Column<std::optional<Place>> kPlace{24, "place"};
inline constexpr pg::Column<std::optional<Place>> kPartitionPlace{25, "partition_place"};
inline constexpr pg::Column<std::optional<Place>> kTurnPlace{26, "turn_place"};
inline constexpr pg::Column<std::optional<Place>> kTimerPlace{27, "timer_place"};
inline constexpr pg::Column<std::optional<Place>> kLapsePlace{28, "lapse_place"};
inline constexpr pg::Column<std::optional<Place>> kKeyPlace{29, "key_place"};
inline constexpr pg::Column<std::optional<pg::Text>> kName{30, "name"};
inline constexpr pg::Column<std::optional<pg::Text>> kPartitionKey{31, "partition_key"};
inline constexpr pg::Column<std::optional<pg::Text>> kDedupKey{32, "dedup_key"};
inline constexpr pg::Column<std::optional<pg::Text>> kWorkflowId{33, "workflow_id"};
inline constexpr pg::Column<std::optional<pg::Text>> kApp{34, "app"};
inline constexpr pg::Column<std::optional<pg::Text>> kAppVersion{35, "app_version"};
inline constexpr pg::Column<std::optional<pg::Text>> kLastError{36, "last_error"};
inline constexpr pg::Column<std::optional<pg::Json>> kResult{37, "result"};
inline constexpr pg::Column<std::optional<pg::Json>> kMetadata{38, "metadata"};
inline constexpr pg::Column<std::optional<pg::Json>> kPayload{39, "payload"};
inline constexpr pg::Column<std::optional<bool>> kReplaced{40, "replaced"};
inline constexpr pg::Column<std::optional<bool>> kCancelled{41, "cancelled"};
inline constexpr pg::Column<std::optional<bool>> kHoldsLine{42, "holds_line"};
inline constexpr pg::Column<std::optional<Duration>> kTimeout{43, "timeout"};
inline constexpr pg::Column<std::optional<pg::Text>> kOrderKey{44, "order_key"};
inline constexpr pg::Column<std::optional<Place>> kLinePlace{45, "line_place"};
inline constexpr pg::Column<std::optional<pg::Text>> kBatch{46, "batch"};
inline constexpr pg::Column<std::optional<int64_t>> kBatchId{47, "batch_id"};
inline constexpr pg::Column<std::optional<Place>> kBatchPlace{48, "batch_place"};
inline constexpr pg::Column<std::optional<bool>> kWaiting{49, "waiting"};
inline constexpr pg::Column<std::optional<bool>> kHasDependents{50, "has_dependents"};
inline constexpr pg::Column<std::optional<pg::Json>> kProgress{51, "progress"};
inline constexpr pg::Column<std::optional<pg::Json>> kAttemptLog{52, "attempt_log"};

inline constexpr pg::Index kPrimaryKey{
    0, "entry_pkey",
    "CREATE UNIQUE INDEX entry_pkey ON capstan.entry USING btree (id, consumer_group) WITH (deduplicate_items=off)",
    pg::PlainIndex{2, {0, 21}, true}};
inline constexpr pg::Index kByBatchPlace{
    1, "entry_batch_place",
    "CREATE INDEX entry_batch_place ON capstan.entry USING btree (batch_place) WHERE (batch_place IS NOT NULL)",
    pg::PlainIndex{1, {48}, false, 48}};
inline constexpr pg::Index kByHoldsLine{
    2, "entry_holds_line",
    "CREATE INDEX entry_holds_line ON capstan.entry USING btree (id) WHERE (holds_line IS NOT NULL)",
    pg::PlainIndex{1, {0}, false, 42}};
inline constexpr pg::Index kByKeyPlace{
    3, "entry_key_place",
    "CREATE INDEX entry_key_place ON capstan.entry USING btree (key_place) WHERE (key_place IS NOT NULL)",
    pg::PlainIndex{1, {29}, false, 29}};
inline constexpr pg::Index kByLapsePlace{
    4, "entry_lapse_place",
    "CREATE INDEX entry_lapse_place ON capstan.entry USING btree (lapse_place) WHERE (lapse_place IS NOT NULL)",
    pg::PlainIndex{1, {28}, false, 28}};
inline constexpr pg::Index kByLinePlace{
    5, "entry_line_place",
    "CREATE INDEX entry_line_place ON capstan.entry USING btree (line_place) WHERE (line_place IS NOT NULL)",
    pg::PlainIndex{1, {45}, false, 45}};
inline constexpr pg::Index kByPartitionPlace{6, "entry_partition_place",
                                             "CREATE INDEX entry_partition_place ON capstan.entry USING btree "
                                             "(partition_place) WHERE (partition_place IS NOT NULL)",
                                             pg::PlainIndex{1, {25}, false, 25}};
inline constexpr pg::Index kByPlace{
    7, "entry_place", "CREATE INDEX entry_place ON capstan.entry USING btree (place) WITH (deduplicate_items=off)",
    pg::PlainIndex{1, {24}, false}};
inline constexpr pg::Index kByTimerPlace{
    8, "entry_timer_place",
    "CREATE INDEX entry_timer_place ON capstan.entry USING btree (timer_place) WHERE (timer_place IS NOT NULL)",
    pg::PlainIndex{1, {27}, false, 27}};
inline constexpr pg::Index kByTurnPlace{
    9, "entry_turn_place",
    "CREATE INDEX entry_turn_place ON capstan.entry USING btree (turn_place) WHERE (turn_place IS NOT NULL)",
    pg::PlainIndex{1, {26}, false, 26}};

extern pg::Table table;

}  // namespace capstan::schema::entry
