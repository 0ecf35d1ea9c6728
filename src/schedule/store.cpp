#include "schedule/store.hpp"

#include "access/reach.hpp"
#include "pg/call/statement.hpp"
#include "pg/value/text.hpp"
#include "schedule/history.hpp"

namespace capstan::schedule {
namespace {

using pg::Text;

pg::Records run_with(pg::Statement& statement, Text name, const Definition& it) {
  const auto role_name = it.run_as ? std::optional<Text>(it.run_as->name) : std::nullopt;
  const auto role_id = it.run_as ? std::optional(it.run_as->id) : std::nullopt;
  return statement.run(name, it.cron, it.time_zone, it.queue, it.workflow, it.payload, it.catch_up, it.overlap, it.app,
                       it.job_name, it.priority, it.max_attempts, it.timeout, it.expires_in, it.partition_key,
                       it.metadata, it.sql, role_name, role_id);
}

// Under the name that it has now, since saving it looks it up by name again.
std::optional<access::RunAs> stored_role(std::optional<Text> name, std::optional<pg::RoleId> id) {
  if (!name || !id) return std::nullopt;
  const std::optional<std::string> present_name = pg::role_name(*id);
  return present_name ? access::RunAs{*id, *present_name} : access::RunAs{0, std::string(*name)};
}

}  // namespace

std::optional<Schedule> find_locked(Text name) {
  static pg::Statement find(R"(
      SELECT cron, time_zone, queue, workflow, payload, catch_up, overlap, app, paused, last_fired_at, next_fire_at,
             last_job_id, last_workflow_id, backfill_next_at, backfill_until, last_error,
             job_name, priority, max_attempts, timeout, expires_in, partition_key, metadata, sql, run_as, role_id
      FROM capstan.schedule WHERE name = $1 FOR UPDATE)");
  const pg::Records rows = find.run(name);
  if (rows.empty()) return std::nullopt;
  const pg::Record& row = rows.front();
  if (!access::reaches(row.get<Text>(2))) access::throw_out_of_reach();
  return Schedule{
      .name = name,
      .definition = {.cron = row.get<Text>(0),
                     .time_zone = row.get<Text>(1),
                     .queue = row.get<Text>(2),
                     .workflow = row.get<std::optional<Text>>(3),
                     .payload = row.get<std::optional<pg::Json>>(4),
                     .catch_up = row.get<Text>(5),
                     .overlap = row.get<Text>(6),
                     .app = row.get<std::optional<Text>>(7),
                     .job_name = row.get<std::optional<Text>>(16),
                     .priority = row.get<std::optional<int32_t>>(17),
                     .max_attempts = row.get<std::optional<int32_t>>(18),
                     .timeout = row.get<std::optional<Duration>>(19),
                     .expires_in = row.get<std::optional<Duration>>(20),
                     .partition_key = row.get<std::optional<Text>>(21),
                     .metadata = row.get<std::optional<pg::Json>>(22),
                     .sql = row.get<std::optional<Text>>(23),
                     .run_as = stored_role(row.get<std::optional<Text>>(24), row.get<std::optional<pg::RoleId>>(25))},
      .paused = row.get<bool>(8),
      .last_fired_at = row.get<std::optional<Instant>>(9),
      .next_fire_at = row.get<std::optional<Instant>>(10),
      .last_run = {row.get<std::optional<JobId>>(11), row.get<std::optional<Text>>(12)},
      .backfill_next_at = row.get<std::optional<Instant>>(13),
      .backfill_until = row.get<std::optional<Instant>>(14),
      .last_error = row.get<std::optional<Text>>(15)};
}

Schedule get_locked(Text name) {
  const std::optional<Schedule> schedule = find_locked(name);
  if (!schedule) throw Error(sqlstate::kNotFound, concat("schedule ", pg::quoted(name), " does not exist"));
  return *schedule;
}

bool try_insert(Text name, const Definition& definition) {
  static pg::Statement insert(R"(
      INSERT INTO capstan.schedule (name, cron, time_zone, queue, workflow, payload, catch_up, overlap, app, job_name,
                                    priority, max_attempts, timeout, expires_in, partition_key, metadata, sql, run_as,
                                    role_id)
      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)
      ON CONFLICT DO NOTHING)");
  return run_with(insert, name, definition).processed > 0;
}

bool erase(Text name) {
  static pg::Statement remove("DELETE FROM capstan.schedule WHERE name = $1");
  if (!find_locked(name)) return false;
  remove.run(name);
  erase_history(name);
  return true;
}

bool is_stored_expression(Text cron) {
  static pg::Statement find("SELECT FROM capstan.schedule WHERE cron = $1 AND capstan_private.reaches(queue) LIMIT 1");
  return find.run(cron).processed > 0;
}

void save_definition(const Schedule& schedule) {
  static pg::Statement update(R"(
      UPDATE capstan.schedule
      SET cron = $2, time_zone = $3, queue = $4, workflow = $5, payload = $6, catch_up = $7, overlap = $8, app = $9,
          job_name = $10, priority = $11, max_attempts = $12, timeout = $13, expires_in = $14, partition_key = $15,
          metadata = $16, sql = $17, run_as = $18, role_id = $19
      WHERE name = $1)");
  run_with(update, schedule.name, schedule.definition);
}

void save_progress(const Schedule& schedule, Instant not_before) {
  static pg::Statement update(R"(
      UPDATE capstan.schedule
      SET paused = $2, last_fired_at = $3, next_fire_at = $4, last_job_id = $5, last_workflow_id = $6,
          backfill_next_at = $7, backfill_until = $8, last_error = $9,
          due_at = CASE WHEN least($4, $7) IS NOT NULL THEN greatest(least($4, $7), $10) END
      WHERE name = $1)");
  update.run(schedule.name, schedule.paused, schedule.last_fired_at, schedule.next_fire_at, schedule.last_run.job_id,
             schedule.last_run.workflow_id, schedule.backfill_next_at, schedule.backfill_until, schedule.last_error,
             not_before);
}

pg::Vector<Text> lock_due(Instant now, int64_t limit) {
  static pg::Statement find(R"(
      SELECT name FROM capstan.schedule WHERE due_at <= $1 AND capstan_private.reaches(queue)
      ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED)");
  pg::Vector<Text> names;
  for (const pg::Record& row : find.run(now, limit)) names.push_back(row.get<Text>(0));
  return names;
}

Instant first_due_after(Instant now) {
  static pg::Statement find("SELECT due_at FROM capstan.schedule WHERE due_at > $1 ORDER BY due_at LIMIT 1");
  const pg::Records rows = find.run(now);
  return rows.empty() ? Instant::infinity() : rows.front().get<Instant>(0);
}

}  // namespace capstan::schedule
