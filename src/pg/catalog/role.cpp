#include "pg/catalog/role.hpp"

#include "pg/server.hpp"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_authid.h>
#include <catalog/pg_database.h>
#include <catalog/pg_namespace.h>
#include <catalog/pg_proc.h>
#include <utils/acl.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace capstan::pg {
namespace {

bool has_privilege(Oid catalog, Oid object, Oid role, AclMode mode) {
#if PG_VERSION_NUM >= 160000
  return object_aclcheck(catalog, object, role, mode) == ACLCHECK_OK;
#else
  const auto check = catalog == DatabaseRelationId    ? pg_database_aclcheck
                     : catalog == NamespaceRelationId ? pg_namespace_aclcheck
                                                      : pg_proc_aclcheck;
  return check(object, role, mode) == ACLCHECK_OK;
#endif
}

}  // namespace

RoleId current_role() { return GetUserId(); }

std::optional<RoleId> find_role(std::string_view name) {
  if (name.size() >= NAMEDATALEN) return std::nullopt;
  const std::string terminated{name};
  const Oid role = guard([&] { return get_role_oid(terminated.c_str(), true); });
  return role == InvalidOid ? std::nullopt : std::optional(role);
}

std::optional<std::string> role_name(RoleId role) {
  const char* name = guard([&] { return GetUserNameFromId(role, true); });
  return name == nullptr ? std::nullopt : std::optional<std::string>(name);
}

bool may_become(RoleId role) {
#if PG_VERSION_NUM >= 160000
  return guard([&] { return member_can_set_role(GetUserId(), role); });
#else
  return guard([&] { return is_member_of_role(GetUserId(), role); });
#endif
}

bool may_log_in(RoleId role) {
  return guard([&] {
    HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
    if (tuple == nullptr) return false;
    const bool may = reinterpret_cast<Form_pg_authid>(GETSTRUCT(tuple))->rolcanlogin;
    ReleaseSysCache(tuple);
    return may;
  });
}

bool may_connect(RoleId role) {
  return guard([&] { return has_privilege(DatabaseRelationId, MyDatabaseId, role, ACL_CONNECT); });
}

bool may_execute(RoleId role, uint32_t function) {
  return guard([&] {
    return has_privilege(NamespaceRelationId, get_func_namespace(function), role, ACL_USAGE) &&
           has_privilege(ProcedureRelationId, function, role, ACL_EXECUTE);
  });
}

}  // namespace capstan::pg
