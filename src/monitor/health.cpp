// The checks are in health.sql. Run from here, they have the owner's rights and still know who is asking.
#include "pg/call/call.hpp"
#include "pg/call/statement.hpp"

namespace capstan::monitor {

CAPSTAN_ENTRY_POINT(health, pg::Frame::passive) {
  static pg::Statement checks("SELECT * FROM capstan_private.health_checks()");
  for (const pg::Record& row : checks.run()) call.add_values(row.values());
}

}  // namespace capstan::monitor
