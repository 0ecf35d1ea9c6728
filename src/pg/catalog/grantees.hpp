// Who was granted the use of a function or relation, read without SQL: each new session needs it for its first call.
#pragma once

#include "pg/process/moment.hpp"
#include "pg/value/value.hpp"

namespace capstan::pg {

struct Grantee {
  // Zero for PUBLIC.
  uint32_t role = 0;
  bool is_owner = false;
};

// Those who hold EXECUTE on a function of that name, or SELECT on a relation of that name or on any of its columns.
Vector<Grantee> grantees_of(const char* schema, Text name, const Moment& moment);

// Whether the role has the grantee's privileges without SET ROLE.
bool inherits_from(uint32_t role, Grantee grantee);

}  // namespace capstan::pg
