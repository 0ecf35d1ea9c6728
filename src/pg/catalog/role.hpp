// Roles, and what they may do. Everything here needs a transaction.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace capstan::pg {

using RoleId = uint32_t;

// SQL's current_user.
RoleId current_role();
std::optional<RoleId> find_role(std::string_view name);
// Nothing if there is no such role.
std::optional<std::string> role_name(RoleId role);

// Whether the current role could SET ROLE to it.
bool may_become(RoleId role);
bool may_log_in(RoleId role);
// To this database.
bool may_connect(RoleId role);
// Takes the function's schema into account.
bool may_execute(RoleId role, uint32_t function);

}  // namespace capstan::pg
