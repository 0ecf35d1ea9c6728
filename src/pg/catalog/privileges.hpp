// What a cache of privileges needs to know. Everything here needs a transaction.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace capstan::pg {

// Differs after any change to a role, a membership, a function or a watched relation. Ask before reading.
uint64_t privileges_revision();
void watch_relation(uint32_t relation);
// From now on, a change to a role or a membership discards the session's kept plans.
void replan_when_roles_change();

bool is_superuser(uint32_t role);
std::string function_name(uint32_t function);

// SQL's LIKE, which knows where the characters of the database's encoding begin.
bool is_like(std::string_view text, std::string_view pattern);

}  // namespace capstan::pg
