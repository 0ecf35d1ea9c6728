#include "access/run_as.hpp"

#include "access/reach.hpp"
#include "pg/catalog/function.hpp"
#include "pg/process/background.hpp"
#include "pg/value/text.hpp"

namespace capstan::access {
namespace {

bool may_work_on(pg::RoleId role, pg::Text queue) {
  return pg::may_execute(role, pg::own_function("queue_claim")) && reach_of(role, "queue_claim")->has(queue);
}

}  // namespace

RunAs checked_run_as(std::optional<pg::Text> name, pg::Text queue) {
  if (!pg::is_preloaded()) {
    throw Error(sqlstate::kSchemaMismatch, "pg_capstan must be in shared_preload_libraries to run SQL",
                "With no outside caller, nothing else would take up the work after a restart.",
                "Add shared_preload_libraries = 'pg_capstan' to postgresql.conf, beside any libraries that are listed "
                "there, and restart the server.");
  }
  const std::optional<pg::RoleId> id = name ? pg::find_role(*name) : pg::current_role();
  if (!id) throw Error(sqlstate::kNotFound, concat("role ", pg::quoted(name.value()), " does not exist"));
  RunAs role{*id, pg::role_name(*id).value_or("")};
  if (!pg::may_become(*id)) {
    throw Error(kNotAllowed, concat("permission denied to run SQL as role ", pg::quoted(role.name)),
                "Only a member of the role may name it in run_as.");
  }
  if (const std::optional<std::string> obstacle = obstacle_for(role, queue)) {
    throw Error(sqlstate::kWrongState, *obstacle, "The SQL runs in a process that is connected as that role.",
                "Give it LOGIN, CONNECT and the level worker, or name another role in run_as.");
  }
  return role;
}

std::optional<std::string> obstacle_for(const RunAs& role, pg::Text queue) {
  const std::optional<std::string> name = pg::role_name(role.id);
  const auto because = [&](pg::Text why) { return concat("role ", pg::quoted(name.value_or(role.name)), " ", why); };
  if (!name) return because("has been dropped, or was missing at a restore");
  if (!pg::may_log_in(role.id)) return because("may not log in");
  if (!pg::may_connect(role.id)) return because("may not connect to the database");
  if (!may_work_on(role.id, queue)) return because(concat("has no worker access to queue ", pg::quoted(queue)));
  return std::nullopt;
}

}  // namespace capstan::access
