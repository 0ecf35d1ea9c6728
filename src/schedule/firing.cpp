#include "schedule/firing.hpp"

#include <algorithm>

#include "pg/guard.hpp"
#include "pg/process/transaction.hpp"
#include "pg/value/text.hpp"
#include "schedule/history.hpp"
#include "schedule/runs.hpp"
#include "schedule/ticks.hpp"

namespace capstan::schedule {
namespace {

constexpr Duration kGrace = Duration::seconds(60);
constexpr Duration kRetryAfterError = Duration::seconds(5);
constexpr size_t kLongestError = 8192;

bool is_due(std::optional<Instant> tick, Instant now) { return tick && *tick <= now; }

// Moves the schedule past the ticks that catch_up does not want.
void drop_missed_ticks(Schedule& schedule, const Ticks& ticks, Instant now) {
  if (!schedule.next_fire_at || *schedule.next_fire_at > now || schedule.definition.catch_up == "all") return;
  const Instant earliest = *schedule.next_fire_at;
  const bool are_several = is_due(ticks.after(earliest), now);
  if (schedule.definition.catch_up == "one") {
    if (are_several) schedule.next_fire_at = ticks.latest(earliest, now);
  } else if (are_several || now > earliest + kGrace) {
    schedule.next_fire_at = ticks.after(now);
  }
}

// These two take the ticks that they deal with out of `ticks_left`, and return how many runs they have started.

int64_t fire_ticks(Schedule& schedule, const Ticks& ticks, Instant now, int64_t& ticks_left) {
  drop_missed_ticks(schedule, ticks, now);
  if (is_due(schedule.next_fire_at, now)) {
    schedule.next_fire_at = ticks.in_place_of(*schedule.next_fire_at, schedule.last_fired_at);
  }
  int64_t runs = 0;
  for (; ticks_left > 0 && is_due(schedule.next_fire_at, now); --ticks_left) {
    if (schedule.definition.overlap == "skip" && is_unfinished(schedule.last_run)) {
      schedule.next_fire_at = ticks.after(now);
      break;
    }
    const Instant tick = *schedule.next_fire_at;
    const Started started = start_tick(schedule, tick);
    runs += started.is_new ? 1 : 0;
    schedule.last_run = started.run;
    schedule.last_fired_at = tick;
    schedule.next_fire_at = ticks.after(tick);
  }
  return runs;
}

int64_t fire_backfill(Schedule& schedule, const Ticks& ticks, int64_t& ticks_left) {
  int64_t runs = 0;
  std::optional<Instant>& tick = schedule.backfill_next_at;
  for (; ticks_left > 0 && tick && tick < schedule.backfill_until; --ticks_left) {
    const pg::Scratch scratch;
    runs += start_tick(schedule, *tick).is_new ? 1 : 0;
    tick = ticks.after(*tick);
  }
  if (!tick || tick >= schedule.backfill_until) tick = schedule.backfill_until = std::nullopt;
  return runs;
}

// Works on a copy, so that the caller's is still as stored after a failure.
int64_t fire(Schedule schedule, Instant now, int64_t ticks_left) {
  const Ticks ticks(schedule.definition.cron, schedule.definition.time_zone);
  int64_t runs = fire_ticks(schedule, ticks, now, ticks_left);
  runs += fire_backfill(schedule, ticks, ticks_left);
  trim_history(schedule, runs);
  schedule.last_error.reset();
  // What is left of a long catch-up waits behind the schedules that are due already.
  save_progress(schedule, now);
  return runs;
}

void record_failure(Schedule schedule, const Error& error, Instant now) {
  const pg::Text message = pg::clip_text(error.what(), kLongestError);
  if (schedule.last_error != message) {
    pg::log_line(concat("pg_capstan could not fire schedule ", pg::quoted(schedule.name), ": ", message));
  }
  schedule.last_error = message;
  save_progress(schedule, now + kRetryAfterError);
}

// A cancel, a deadlock or a serialisation failure is the caller's, and says nothing about the schedule.
bool concerns_caller(const Error& error) { return error.code().starts_with("57") || error.code().starts_with("40"); }

}  // namespace

Fired fire_due(Instant now, int64_t max_schedules) {
  const auto due = lock_due(now, max_schedules);
  int64_t runs = 0;
  for (const pg::Text name : due) {
    const pg::Scratch scratch;
    const Schedule schedule = get_locked(name);
    try {
      pg::in_subtransaction([&] { runs += fire(schedule, now, std::max<int64_t>(1, kBatch / std::ssize(due))); });
    } catch (const Error& error) {
      if (concerns_caller(error)) throw;
      record_failure(schedule, error, now);
      // The others may well wait for the same lock, and those waits would add up.
      if (error.code() == "55P03") break;
    }
  }
  return {runs, due.empty() ? first_due_after(now) : now};
}

int64_t backfill(Schedule& schedule, Instant since, Instant until) {
  if (schedule.backfill_next_at) {
    throw Error(sqlstate::kWrongState, concat("schedule ", pg::quoted(schedule.name), " has a backfill under way"), {},
                "Wait until backfill_next_at is null in capstan.schedules, or abandon it with schedule_pause.");
  }
  const Ticks ticks(schedule.definition.cron, schedule.definition.time_zone);
  schedule.backfill_next_at = ticks.after(since - kMicrosecond);
  schedule.backfill_until = until;
  int64_t ticks_left = kBatch;
  const int64_t runs = fire_backfill(schedule, ticks, ticks_left);
  trim_history(schedule, runs);
  return runs;
}

}  // namespace capstan::schedule
