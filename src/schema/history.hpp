// Written by ./dev generate from src/monitor/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::history {

inline constexpr pg::Column<Instant> kStartsAt{0, "starts_at"};
inline constexpr pg::Column<int64_t> kEnqueued{1, "enqueued"};
inline constexpr pg::Column<int64_t> kAcked{2, "acked"};
inline constexpr pg::Column<int64_t> kRetried{3, "retried"};
inline constexpr pg::Column<int64_t> kDead{4, "dead"};
inline constexpr pg::Column<int64_t> kFailed{5, "failed"};
inline constexpr pg::Column<std::optional<int64_t>> kDepth{6, "depth"};
inline constexpr pg::Column<int32_t> kSeconds{7, "seconds"};
inline constexpr pg::Column<bool> kIsWorkflow{8, "is_workflow"};
inline constexpr pg::Column<bool> kOtherNames{9, "other_names"};
inline constexpr pg::Column<pg::Text> kQueue{10, "queue"};
inline constexpr pg::Column<pg::Text> kName{11, "name"};
inline constexpr pg::Column<pg::Vector<int64_t>> kWaiting{12, "waiting"};
inline constexpr pg::Column<pg::Vector<int64_t>> kRunning{13, "running"};

inline constexpr pg::Index kPrimaryKey{0, "history_pkey",
                                       "CREATE UNIQUE INDEX history_pkey ON capstan.history USING btree (seconds, "
                                       "starts_at, queue, is_workflow, other_names, name)",
                                       pg::PlainIndex{6, {7, 0, 10, 8, 9, 11}, true}};

extern pg::Table table;

}  // namespace capstan::schema::history
