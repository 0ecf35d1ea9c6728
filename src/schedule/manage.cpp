#include "schedule/manage.hpp"

#include "pg/call/statement.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/value/text.hpp"
#include "queue/store/validation.hpp"
#include "schedule/sql_runs.hpp"
#include "schedule/ticks.hpp"

namespace capstan::schedule {
namespace {

// Never at or before a tick that has fired, should the clock have been set back.
void go_on_from_now(Schedule& schedule, const Ticks& ticks) {
  const Instant from = std::max(pg::now(), schedule.last_fired_at.value_or(Instant::minus_infinity()));
  schedule.next_fire_at = schedule.paused ? std::nullopt : ticks.after(from);
}

void check_owner(const Schedule& schedule, std::optional<pg::Text> app) {
  queue::check_owner("schedule", schedule.name, schedule.definition.app, app);
}

}  // namespace

std::optional<Instant> create(pg::Text name, const Definition& definition, IfExists if_exists) {
  const Ticks ticks(definition.cron, definition.time_zone);
  // Goes round again only if another transaction deletes the schedule between the two statements.
  for (;;) {
    if (try_insert(name, definition)) {
      // Only here, so that an application can go on declaring a schedule that is stored already.
      check_unambiguous(definition.cron);
      if (definition.sql) prepare_sql_queue();
      Schedule schedule{.name = name, .definition = definition};
      go_on_from_now(schedule, ticks);
      publish(schedule);
      return schedule.next_fire_at;
    }
    if (if_exists == IfExists::error) {
      throw Error(sqlstate::kInUse, concat("schedule ", pg::quoted(name), " already exists"), {},
                  "Pass if_exists => 'replace' or 'keep'.");
    }
    std::optional<Schedule> existing = find_locked(name);
    if (!existing) continue;
    if (if_exists == IfExists::replace) return redefine(*existing, definition);
    check_owner(*existing, definition.app);
    return existing->next_fire_at;
  }
}

std::optional<Instant> redefine(Schedule& schedule, Definition definition) {
  check_owner(schedule, definition.app);
  if (!definition.app) definition.app = schedule.definition.app;
  if (definition.cron != schedule.definition.cron || definition.time_zone != schedule.definition.time_zone) {
    const Ticks ticks(definition.cron, definition.time_zone);
    if (definition.cron != schedule.definition.cron) check_unambiguous(definition.cron);
    // A tick that is due stays due: a deploy may be the first call after a restart.
    if (!schedule.next_fire_at || *schedule.next_fire_at > pg::now()) go_on_from_now(schedule, ticks);
    if (schedule.backfill_next_at) schedule.backfill_next_at = ticks.after(*schedule.backfill_next_at - kMicrosecond);
  }
  if (definition.sql) prepare_sql_queue();
  schedule.definition = definition;
  save_definition(schedule);
  publish(schedule);
  return schedule.next_fire_at;
}

bool pause(Schedule& schedule) {
  const bool was_paused = std::exchange(schedule.paused, true);
  schedule.next_fire_at = schedule.backfill_next_at = schedule.backfill_until = std::nullopt;
  publish(schedule);
  return !was_paused;
}

bool resume(Schedule& schedule) {
  const bool was_paused = std::exchange(schedule.paused, false);
  if (was_paused) go_on_from_now(schedule, Ticks(schedule.definition.cron, schedule.definition.time_zone));
  publish(schedule);
  return was_paused;
}

void publish(const Schedule& schedule) {
  save_progress(schedule, Instant::minus_infinity());
  shmem::wake_at_commit(kChangedKey);
}

bool uses_queue(pg::Text queue) {
  static pg::Statement find("SELECT FROM capstan.schedule WHERE queue = $1 LIMIT 1");
  return find.run(queue).processed > 0;
}

int64_t rename_app(const workflow::AppRename& rename) {
  // Locks in name order, so that two renames cannot deadlock.
  static pg::Statement update(R"(
      UPDATE capstan.schedule SET app = $2
      WHERE name = ANY (ARRAY(SELECT name FROM capstan.schedule WHERE app = $1 OR (app IS NULL AND $3)
                              ORDER BY name FOR UPDATE)))");
  return static_cast<int64_t>(update.run(rename.old_app, rename.new_app, rename.include_unowned).processed);
}

}  // namespace capstan::schedule
