#include "handler/store.hpp"

#include "pg/call/statement.hpp"
#include "pg/storage/table.hpp"
#include "schedule/sql_runs.hpp"
#include "schema/handler.hpp"

namespace capstan::handler {
namespace {

namespace stored = schema::handler;

Handler handler_of(const pg::Row& row) {
  return {.source = {row.get(stored::kQueue), row.get(stored::kConsumerGroup)},
          .name = row.get(stored::kName),
          .role = {row.get(stored::kRoleId), std::string(row.get(stored::kRunAs))},
          .function = {std::string(row.get(stored::kFunctionSchema)), std::string(row.get(stored::kFunctionName)),
                       row.get(stored::kTakesPayload)},
          .concurrency = row.get(stored::kConcurrency)};
}

}  // namespace

std::optional<Handler> find(Source source, Text name) {
  pg::OpenTable table(stored::table, pg::Access::read);
  const std::optional<pg::Row> row =
      table.find(stored::kPrimaryKey, {pg::to_value(source.queue), pg::to_value(source.group), pg::to_value(name)});
  return row ? std::optional(handler_of(*row)) : std::nullopt;
}

bool has_handler(Source source, FunctionRef<bool(const Handler&)> matches) {
  bool found = false;
  pg::OpenTable table(stored::table, pg::Access::read);
  table.scan(stored::kPrimaryKey, {.equal = {pg::to_value(source.queue), pg::to_value(source.group)}},
             [&](pg::Row& row) {
               found = matches(handler_of(row));
               return !found;
             });
  return found;
}

void save(const Handler& handler) {
  static pg::Statement upsert(R"(
      INSERT INTO capstan.handler VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
      ON CONFLICT (queue, consumer_group, name) DO UPDATE
      SET function_schema = $4, function_name = $5, takes_payload = $6, concurrency = $7, run_as = $8, role_id = $9)");
  upsert.run(handler.source.queue, handler.source.group, handler.name, handler.function.schema, handler.function.name,
             handler.function.takes_json, handler.concurrency, handler.role.name, handler.role.id);
}

bool erase(Source source, Text name) {
  static pg::Statement remove("DELETE FROM capstan.handler WHERE (queue, consumer_group, name) = ($1, $2, $3)");
  return remove.run(source.queue, source.group, name).processed > 0;
}

bool uses_queue(Text queue) {
  static pg::Statement find("SELECT FROM capstan.handler WHERE queue = $1 LIMIT 1");
  return find.run(queue).processed > 0;
}

pg::Vector<Source> all_sources() {
  static pg::Statement find(R"(
      SELECT DISTINCT queue, consumer_group FROM capstan.handler
      UNION ALL
      SELECT $1, '' WHERE EXISTS (SELECT FROM capstan.queue WHERE queue = $1))");
  pg::Vector<Source> sources;
  for (const pg::Record& row : find.run(schedule::kSqlQueue)) sources.push_back({row.get<Text>(0), row.get<Text>(1)});
  return sources;
}

void follow_roles() {
  static pg::Statement follow(R"(
      WITH handlers AS (
          UPDATE capstan.handler
          SET (run_as, role_id) = (SELECT coalesce(max(rolname::text), run_as), coalesce(max(oid), 0)
                                   FROM pg_authid WHERE oid = role_id)
          WHERE role_id <> 0 AND run_as <> pg_get_userbyid(role_id)::text
      )
      UPDATE capstan.schedule
      SET (run_as, role_id) = (SELECT coalesce(max(rolname::text), run_as), coalesce(max(oid), 0)
                               FROM pg_authid WHERE oid = role_id)
      WHERE role_id <> 0 AND run_as <> pg_get_userbyid(role_id)::text)");
  follow.run();
}

}  // namespace capstan::handler
