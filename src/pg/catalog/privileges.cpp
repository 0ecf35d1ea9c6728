#include "pg/catalog/privileges.hpp"

#include <set>
#include <utility>

#include "pg/server.hpp"

extern "C" {
#include <catalog/pg_collation.h>
#include <utils/builtins.h>
#include <utils/inval.h>
#include <utils/lsyscache.h>
#include <utils/plancache.h>
#include <utils/syscache.h>
}

namespace capstan::pg {
namespace {

uint64_t revision = 0;
bool plans_depend_on_roles = false;

std::set<Oid>& watched_relations() {
  static std::set<Oid> relations;
  return relations;
}

void note_catalog_change(Datum /*argument*/, int cache, uint32 /*hash*/) {
  ++revision;
  if (plans_depend_on_roles && cache != PROCOID) ResetPlanCache();
}

void note_relation_change(Datum /*argument*/, Oid relation) {
  if (relation == InvalidOid || watched_relations().contains(relation)) ++revision;
}

}  // namespace

uint64_t privileges_revision() {
  if (revision != 0) return revision;
  guard([] {
    // A database's owner is the member of pg_database_owner.
    for (const int cache : {PROCOID, AUTHOID, AUTHMEMROLEMEM, DATABASEOID})
      CacheRegisterSyscacheCallback(cache, note_catalog_change, 0);
    CacheRegisterRelcacheCallback(note_relation_change, 0);
  });
  return ++revision;
}

void watch_relation(uint32_t relation) { watched_relations().insert(relation); }

void replan_when_roles_change() {
  privileges_revision();
  plans_depend_on_roles = true;
}

bool is_superuser(uint32_t role) {
  return guard([&] { return superuser_arg(role); });
}

std::string function_name(uint32_t function) {
  const char* name = guard([&] { return get_func_name(function); });
  return name == nullptr ? "" : name;
}

bool is_like(std::string_view text, std::string_view pattern) {
  return guard([&] {
    auto* left = cstring_to_text_with_len(text.data(), static_cast<int>(text.size()));
    auto* right = cstring_to_text_with_len(pattern.data(), static_cast<int>(pattern.size()));
    const Datum answer =
        DirectFunctionCall2Coll(textlike, C_COLLATION_OID, PointerGetDatum(left), PointerGetDatum(right));
    pfree(left);
    pfree(right);
    return DatumGetBool(answer);
  });
}

}  // namespace capstan::pg
