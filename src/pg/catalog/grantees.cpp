#include "pg/catalog/grantees.hpp"

#include "pg/server.hpp"

extern "C" {
#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <catalog/namespace.h>
#include <catalog/pg_attribute.h>
#include <catalog/pg_authid.h>
#include <catalog/pg_class.h>
#include <catalog/pg_proc.h>
#include <utils/acl.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/rel.h>
}

namespace capstan::pg {
namespace {

// A catalog, an index on it, and the first column of that index.
struct AclCatalog {
  Oid table;
  Oid index;
  AttrNumber key_column;
  RegProcedure equals;
  AttrNumber acl_column;
};

constexpr AclCatalog kFunctionAcls{ProcedureRelationId, ProcedureNameArgsNspIndexId, Anum_pg_proc_proname, F_NAMEEQ,
                                   Anum_pg_proc_proacl};
constexpr AclCatalog kRelationAcls{RelationRelationId, ClassNameNspIndexId, Anum_pg_class_relname, F_NAMEEQ,
                                   Anum_pg_class_relacl};
constexpr AclCatalog kColumnAcls{AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid, F_OIDEQ,
                                 Anum_pg_attribute_attacl};

// The visitor gets a row's fixed columns, and its privileges, which are null while they are the default.
template <class Columns>
void each_acl(const AclCatalog& catalog, Datum key, const Moment& moment, FunctionRef<void(Columns&, Acl*)> visit) {
  Relation table = nullptr;
  SysScanDesc scan = guard([&] {
    ScanKeyData condition;
    ScanKeyInit(&condition, catalog.key_column, BTEqualStrategyNumber, catalog.equals, key);
    table = table_open(catalog.table, AccessShareLock);
    return systable_beginscan(table, catalog.index, true, moment.snapshot(), 1, &condition);
  });
  while (HeapTuple row = guard([&] { return systable_getnext(scan); })) {
    Acl* acl = guard([&] {
      bool is_null = false;
      const Datum stored = heap_getattr(row, catalog.acl_column, RelationGetDescr(table), &is_null);
      return is_null ? nullptr : DatumGetAclP(stored);
    });
    visit(*reinterpret_cast<Columns*>(GETSTRUCT(row)), acl);
  }
  guard([&] {
    systable_endscan(scan);
    table_close(table, AccessShareLock);
  });
}

}  // namespace

Vector<Grantee> grantees_of(const char* schema, Text name, const Moment& moment) {
  Vector<Grantee> grantees;
  const auto take = [&](const Acl* acl, Oid owner) {
    for (const AclItem& item : std::span(ACL_DAT(acl), ACL_NUM(acl))) {
      if ((ACLITEM_GET_PRIVS(item) & (ACL_EXECUTE | ACL_SELECT)) != 0)
        grantees.push_back({item.ai_grantee, item.ai_grantee == owner});
    }
  };
  const auto or_default = [](Acl* acl, ObjectType type, Oid owner) {
    return acl != nullptr ? acl : guard([&] { return acldefault(type, owner); });
  };
  const Oid schema_id = guard([&] { return get_namespace_oid(schema, false); });
  NameData key;
  namestrcpy(&key, std::string(name).c_str());

  each_acl<FormData_pg_proc>(kFunctionAcls, NameGetDatum(&key), moment, [&](auto& function, Acl* acl) {
    if (function.pronamespace == schema_id)
      take(or_default(acl, OBJECT_FUNCTION, function.proowner), function.proowner);
  });
  each_acl<FormData_pg_class>(kRelationAcls, NameGetDatum(&key), moment, [&](auto& relation, Acl* acl) {
    if (relation.relnamespace != schema_id) return;
    take(or_default(acl, OBJECT_TABLE, relation.relowner), relation.relowner);
    grantees.push_back({ROLE_PG_READ_ALL_DATA});
    each_acl<FormData_pg_attribute>(kColumnAcls, ObjectIdGetDatum(relation.oid), moment, [&](auto&, Acl* of_column) {
      if (of_column != nullptr) take(of_column, relation.relowner);
    });
  });
  return grantees;
}

bool inherits_from(uint32_t role, Grantee grantee) {
  return grantee.role == ACL_ID_PUBLIC || guard([&] { return has_privs_of_role(role, grantee.role); });
}

}  // namespace capstan::pg
