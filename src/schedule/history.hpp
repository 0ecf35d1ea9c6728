// Rows of capstan.schedule_run. Those who change a schedule's rows hold its lock.
#pragma once

#include "schedule/store.hpp"

namespace capstan::schedule {

void record_run(pg::Text schedule, Instant scheduled_at, const StartedWork& run);
// Deletes the oldest runs beyond capstan.schedule_history, and at least as many as were just added.
void trim_history(const Schedule& schedule, int64_t added);
void erase_history(pg::Text schedule);

}  // namespace capstan::schedule
