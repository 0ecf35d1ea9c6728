// Noting how a schedule's run has ended, while its job or workflow is still there to tell.
#pragma once

#include "queue/store/exit.hpp"

namespace capstan::queue {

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
