#include "pg/catalog/function.hpp"

#include "pg/catalog/installation.hpp"
#include "pg/process/transaction.hpp"
#include "pg/server.hpp"
#include "pg/value/text.hpp"

extern "C" {
#include <access/htup_details.h>
#include <catalog/namespace.h>
#include <catalog/pg_proc.h>
#include <catalog/pg_type.h>
#include <utils/builtins.h>
#include <utils/catcache.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace capstan::pg {
namespace {

constexpr size_t kLongestQuote = 200;
constexpr const char* kExample = "Name a function that takes jsonb or nothing, as in 'public.resize(jsonb)'.";

Oid resolve(std::string_view argument, std::string_view signature) {
  const std::string terminated{signature};
  const PGFunction input = signature.find('(') == std::string_view::npos ? regprocin : regprocedurein;
  Oid function = InvalidOid;
  try {
    in_subtransaction([&] {
      function =
          guard([&] { return DatumGetObjectId(DirectFunctionCall1(input, CStringGetDatum(terminated.c_str()))); });
    });
  } catch (const ServerError& error) {
    if (error.code() == "42501" || error.code().starts_with("57")) throw;
    throw Error(sqlstate::kInvalidValue, concat("invalid ", argument, ": ", clip_text(error.what(), kLongestQuote)), {},
                kExample);
  }
  return function;
}

const char* flaw_of(const FormData_pg_proc& row) {
  if (row.prokind == PROKIND_PROCEDURE) return "is a procedure, which could commit apart from its job";
  if (row.prokind != PROKIND_FUNCTION || row.proretset) return "must return one value or none";
  if (row.pronargs > 1 || (row.pronargs == 1 && row.proargtypes.values[0] != JSONBOID))
    return "must take one jsonb argument or none";
  if (row.prorettype == TRIGGEROID || row.prorettype == EVENT_TRIGGEROID) return "is a trigger function";
  return isAnyTempNamespace(row.pronamespace) ? "is temporary" : nullptr;
}

}  // namespace

std::string FunctionName::qualified() const {
  return guard([&] { return quote_qualified_identifier(schema.c_str(), name.c_str()); });
}

FunctionName parse_function(std::string_view argument, std::string_view signature) {
  const Oid function = resolve(argument, signature);
  HeapTuple tuple = guard([&] { return SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function)); });
  const std::string subject = concat(argument, " ", quoted(clip_text(signature, kLongestQuote)));
  if (tuple == nullptr) throw Error(sqlstate::kInvalidValue, concat(subject, " does not exist"), {}, kExample);
  const auto* row = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
  if (const char* flaw = guard([&] { return flaw_of(*row); }))
    throw Error(sqlstate::kInvalidValue, concat(subject, " ", flaw), {}, kExample);
  return {guard([&] { return get_namespace_name(row->pronamespace); }), NameStr(row->proname), row->pronargs == 1};
}

std::optional<uint32_t> find_function(const FunctionName& function) {
  const Oid found = guard([&] {
    const Oid json = JSONBOID;
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(function.name.c_str()),
                           PointerGetDatum(buildoidvector(&json, function.takes_json ? 1 : 0)),
                           ObjectIdGetDatum(get_namespace_oid(function.schema.c_str(), true)));
  });
  return found == InvalidOid ? std::nullopt : std::optional(found);
}

uint32_t own_function(const char* name) {
  const Oid schema = installation().schema;
  const Oid found = guard([&] {
    Oid function = InvalidOid;
    CatCList* namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
    for (int i = 0; i < namesakes->n_members; ++i) {
      const auto* row = reinterpret_cast<Form_pg_proc>(GETSTRUCT(&namesakes->members[i]->tuple));
      if (row->pronamespace == schema) function = row->oid;
    }
    ReleaseSysCacheList(namesakes);
    return function;
  });
  if (found == InvalidOid) throw_mismatch(concat("Function capstan.", name, " is missing."));
  return found;
}

}  // namespace capstan::pg
