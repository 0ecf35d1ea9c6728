#include "access/apps.hpp"

#include "access/reach.hpp"
#include "pg/call/statement.hpp"

namespace capstan::access {

void require_app(std::optional<pg::Text> app) {
  static pg::Statement is_foreign(R"(
      SELECT coalesce(
          (SELECT bool_or(NOT capstan_private.reaches(queue)) FROM capstan.queue WHERE app = $1),
          EXISTS (SELECT FROM capstan.workflow
                  WHERE state = 'active' AND app IS NOT DISTINCT FROM $1 AND NOT capstan_private.reaches(queue))))");
  if (!reach().is_all() && is_foreign.run(app).front().get<bool>(0)) throw_out_of_reach();
}

}  // namespace capstan::access
