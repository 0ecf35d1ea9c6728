// What the queue knows of schedules' runs: where those of SQL go, and how each has ended.
#pragma once

#include "queue/store/exit.hpp"

namespace capstan::queue {

// The runs of SQL schedules go through this queue, and so get attempts, timeouts and cancelling as jobs do.
inline constexpr Text kSqlQueue = "capstan.sql";
inline void refuse_sql_queue(Text queue) {
  if (queue == kSqlQueue) throw Error(sqlstate::kInvalidValue, "queue \"capstan.sql\" is for schedules with sql");
}

// A run's metadata has this key. It only spares other jobs a look-up, and proves nothing.
inline constexpr Text kScheduleKey = "schedule";

struct RunEnding {
  Outcome outcome;
  std::optional<Instant> started_at;
  std::optional<Text> error;
};

// These do nothing unless a schedule started the entry, and never wait.
void note_run_ending(JobId id, Text group, const RunEnding& ending, Instant now);
void note_job_run_ending(const Entry& row, Outcome outcome, Instant now);

}  // namespace capstan::queue
