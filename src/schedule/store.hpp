// Rows of capstan.schedule.
#pragma once

#include <cstdint>
#include <optional>

#include "access/run_as.hpp"
#include "pg/value/value.hpp"

namespace capstan::schedule {

struct Definition {
  pg::Text cron;
  pg::Text time_zone = "UTC";
  pg::Text queue;
  std::optional<pg::Text> workflow = {};
  std::optional<pg::Json> payload = {};
  pg::Text catch_up = "one";
  pg::Text overlap = "allow";
  std::optional<pg::Text> app = {};
  std::optional<pg::Text> job_name = {};
  std::optional<int32_t> priority = {};
  std::optional<int32_t> max_attempts = {};
  std::optional<Duration> timeout = {};
  std::optional<Duration> expires_in = {};
  std::optional<pg::Text> partition_key = {};
  std::optional<pg::Json> metadata = {};
  // Both or neither.
  std::optional<pg::Text> sql = {};
  std::optional<access::RunAs> run_as = {};
};

// What a tick has started: one of the two.
struct StartedWork {
  std::optional<JobId> job_id = {};
  std::optional<pg::Text> workflow_id = {};
};

struct Schedule {
  pg::Text name;
  Definition definition;
  bool paused = false;
  std::optional<Instant> last_fired_at = {};
  std::optional<Instant> next_fire_at = {};
  StartedWork last_run = {};
  std::optional<Instant> backfill_next_at = {};
  std::optional<Instant> backfill_until = {};
  std::optional<pg::Text> last_error = {};
};

// Both lock the row to the end of the transaction. The second throws QC004.
std::optional<Schedule> find_locked(pg::Text name);
Schedule get_locked(pg::Text name);

// Adds a schedule that has no next tick yet. False if the name is taken.
bool try_insert(pg::Text name, const Definition& definition);
bool erase(pg::Text name);

bool is_stored_expression(pg::Text cron);

void save_definition(const Schedule& schedule);
// Saves all but the definition. The schedule is next looked at when it has work, but no sooner than `not_before`.
void save_progress(const Schedule& schedule, Instant not_before);

// Locks schedules that have work, longest waiting first, and passes over those that others have locked.
pg::Vector<pg::Text> lock_due(Instant now, int64_t limit);
Instant first_due_after(Instant now);

}  // namespace capstan::schedule
