// Turning ticks into jobs and workflows.
#pragma once

#include <cstdint>

#include "schedule/store.hpp"

namespace capstan::schedule {

// The most ticks that one call deals with.
inline constexpr int64_t kBatch = 1000;

struct Fired {
  int64_t runs = 0;
  Instant next_due_at;
};

// The batch is shared out among the schedules that are due. One that fails records its error and is put off.
Fired fire_due(Instant now, int64_t max_schedules);

// Starts a backfill of [since, until), and returns how many runs its first batch has started.
int64_t backfill(Schedule& schedule, Instant since, Instant until);

}  // namespace capstan::schedule
