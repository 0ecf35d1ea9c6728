#include "access/apps.hpp"

#include "access/reach.hpp"
#include "pg/call/statement.hpp"
#include "pg/value/text.hpp"

namespace capstan::access {

void require_app(std::optional<pg::Text> app) {
  static pg::Statement is_foreign(R"(
      SELECT coalesce(
          (SELECT bool_or(NOT capstan_private.reaches(queue)) FROM capstan.queue WHERE app = $1),
          EXISTS (SELECT FROM capstan.workflow
                  WHERE state = 'active' AND app IS NOT DISTINCT FROM $1 AND NOT capstan_private.reaches(queue))))");
  if (reach().is_all() || !is_foreign.run(app).front().get<bool>(0)) return;
  throw Error(kNotAllowed,
              app ? concat("permission denied for app ", pg::quoted(*app)) : "permission denied for the unnamed app",
              "It is in use outside the role's queues.",
              "Give the app a name of its own, or have a role with all of its queues make this call.");
}

}  // namespace capstan::access
