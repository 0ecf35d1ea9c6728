#include "schedule/sql_runs.hpp"

#include "pg/call/statement.hpp"
#include "queue/admin/configure.hpp"

namespace capstan::schedule {

void prepare_sql_queue() {
  // A schedule that fails at every tick must not fill the table, and schedule_runs keeps the errors.
  constexpr Duration kDeadRetention = Duration::of(0, 1, 0);
  if (queue::settings_of(kSqlQueue)->partition_limits.concurrency) return;
  queue::Configuration configuration;
  configuration.if_exists = queue::IfExists::keep;
  configuration.given.set(queue::setting::kPartitionConcurrency, 1);
  configuration.given.set(queue::setting::kDeadRetention, kDeadRetention);
  queue::configure(kSqlQueue, configuration);
}

std::optional<SqlRun> sql_run_of(JobId job) {
  static pg::Statement find(R"(
      SELECT name, sql, role_id, run_as, overlap = 'allow', max_attempts IS NOT NULL FROM capstan.schedule
      WHERE name = (SELECT schedule FROM capstan.schedule_run WHERE id = $1 AND consumer_group = '') AND sql IS NOT NULL)");
  const pg::Records rows = find.run(job);
  if (rows.empty()) return std::nullopt;
  const pg::Record& row = rows.front();
  return SqlRun{.schedule = row.get<pg::Text>(0),
                .sql = row.get<pg::Text>(1),
                .role = {row.get<pg::RoleId>(2), row.get<std::string>(3)},
                .may_overlap = row.get<bool>(4),
                .retries_errors = row.get<bool>(5)};
}

pg::Vector<access::RunAs> roles_due(Instant after, Instant until) {
  static pg::Statement find(
      "SELECT DISTINCT role_id, run_as FROM capstan.schedule WHERE due_at > $1 AND due_at <= $2 AND sql IS NOT NULL");
  pg::Vector<access::RunAs> roles;
  for (const pg::Record& row : find.run(after, until))
    roles.push_back({row.get<pg::RoleId>(0), row.get<std::string>(1)});
  return roles;
}

}  // namespace capstan::schedule
