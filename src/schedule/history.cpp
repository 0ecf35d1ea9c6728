#include "schedule/history.hpp"

#include "pg/call/statement.hpp"
#include "pg/catalog/maintenance_settings.hpp"

namespace capstan::schedule {

void record_run(pg::Text schedule, Instant scheduled_at, const StartedWork& run) {
  static pg::Statement insert(R"(
      INSERT INTO capstan.schedule_run (id, consumer_group, workflow_id, queue, schedule, scheduled_at, ordinal)
      SELECT id, consumer_group, workflow_id, queue, $1, $2,
             coalesce((SELECT ordinal FROM capstan.schedule_run WHERE schedule = $1 ORDER BY ordinal DESC LIMIT 1), 0) + 1
      FROM capstan.entry WHERE id = coalesce($3, (SELECT id FROM capstan.workflow WHERE workflow_id = $4)))");
  insert.run(schedule, scheduled_at, run.job_id, run.workflow_id);
}

void trim_history(const Schedule& schedule, int64_t added) {
  constexpr int64_t kSpareRows = 100;
  // The row of a SQL run is what lets its job run, so it stays for as long as that is live.
  static pg::Statement trim(R"(
      WITH oldest AS MATERIALIZED (
          SELECT ctid AS address, id FROM capstan.schedule_run
          WHERE schedule = $1 AND ordinal <= (
              SELECT ordinal - $2 FROM capstan.schedule_run WHERE schedule = $1 ORDER BY ordinal DESC LIMIT 1)
          ORDER BY ordinal LIMIT $3 FOR UPDATE SKIP LOCKED
      )
      DELETE FROM capstan.schedule_run WHERE ctid = ANY (ARRAY(
          SELECT address FROM oldest
          WHERE NOT $4 OR (SELECT true FROM capstan.entry AS e WHERE e.id = oldest.id AND state IN ('w', 'r') LIMIT 1) IS NULL
      )))");
  if (added > 0)
    trim.run(schedule.name, pg::schedule_history(), 2 * added + kSpareRows, schedule.definition.sql.has_value());
}

void erase_history(pg::Text schedule) {
  static pg::Statement remove("DELETE FROM capstan.schedule_run WHERE schedule = $1");
  remove.run(schedule);
}

}  // namespace capstan::schedule
