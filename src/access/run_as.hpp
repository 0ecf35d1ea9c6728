// The role as which the server runs a handler or a schedule's SQL.
#pragma once

#include <optional>
#include <string>

#include "pg/catalog/role.hpp"
#include "pg/value/value.hpp"

namespace capstan::access {

struct RunAs {
  // Zero if the role is gone, or this server never had it.
  pg::RoleId id = 0;
  std::string name;
};

// The role that a call names, or else its caller. Throws unless the caller may act as that role, the role may run the
// queue's jobs, and the server would take up the work by itself after a restart.
RunAs checked_run_as(std::optional<pg::Text> name, pg::Text queue);

// Why the role cannot run the queue's jobs now.
std::optional<std::string> obstacle_for(const RunAs& role, pg::Text queue);

}  // namespace capstan::access
