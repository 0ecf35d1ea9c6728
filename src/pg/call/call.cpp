#include "pg/call/call.hpp"

#include "pg/call/caller.hpp"
#include "pg/call/module.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/server.hpp"

extern "C" {
#include <access/htup_details.h>
#include <access/xact.h>
#include <catalog/pg_proc.h>
#include <commands/trigger.h>
#include <funcapi.h>
#include <nodes/parsenodes.h>
#include <utils/array.h>
#include <utils/syscache.h>
#include <utils/tuplestore.h>
}

namespace capstan::pg {
namespace {

struct Columns {
  Vector<Datum, 32> datums;
  Vector<bool, 32> nulls;
};

Columns checked_columns(TupleDesc description, std::span<const Value> values) {
  if (static_cast<size_t>(description->natts) != values.size()) throw_mismatch("A function has other result columns.");
  Columns columns;
  columns.datums.resize(values.size(), boost::container::default_init);
  columns.nulls.resize(values.size(), boost::container::default_init);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].is_null && static_cast<Oid>(values[i].type) != TupleDescAttr(description, i)->atttypid) {
      throw_mismatch(concat("Result column ", NameStr(TupleDescAttr(description, i)->attname), " has another type."));
    }
    columns.datums[i] = values[i].datum;
    columns.nulls[i] = values[i].is_null;
  }
  return columns;
}

struct Parameter {
  Text name;
  Type type;
};

Vector<Parameter> declared_inputs(Oid function) {
  Oid* types = nullptr;
  char** names = nullptr;
  char* modes = nullptr;
  const int count = guard([&] {
    HeapTuple declaration = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    const int found = get_func_arg_info(declaration, &types, &names, &modes);
    ReleaseSysCache(declaration);
    return found;
  });
  Vector<Parameter> inputs;
  for (int i = 0; i < count; ++i) {
    if (modes == nullptr || (modes[i] != PROARGMODE_OUT && modes[i] != PROARGMODE_TABLE))
      inputs.push_back({names == nullptr ? "" : names[i], static_cast<Type>(types[i])});
  }
  return inputs;
}

[[noreturn, gnu::noinline]] void throw_missing_argument(Text name) {
  throw_mismatch(concat("A function lacks the argument ", name, "."));
}

ReturnSetInfo* set_info(FunctionCallInfo info) {
  auto* set = reinterpret_cast<ReturnSetInfo*>(info->resultinfo);
  if (set == nullptr || !IsA(set, ReturnSetInfo) || (set->allowedModes & SFRM_Materialize) == 0 ||
      set->expectedDesc == nullptr) {
    throw Error(sqlstate::kNotSupported, "set-valued function called in context that cannot accept a set");
  }
  return set;
}

}  // namespace

Value Call::peek(Text name) const {
  if (next_ >= info_->nargs) throw_missing_argument(name);
  const NullableDatum& argument = info_->args[next_];
  return {.datum = argument.value, .is_null = argument.isnull};
}

void Call::seek(Text name) {
  const Vector<Parameter> inputs = declared_inputs(info_->flinfo->fn_oid);
  next_ = static_cast<int>(std::ranges::find(inputs, name, &Parameter::name) - inputs.begin());
}

// Out of line, so that reading an argument is small enough to be inlined.
[[gnu::noinline]] void Call::check_declaration(Text name, Type type) const {
  const Parameter declared = declared_inputs(info_->flinfo->fn_oid).at(next_);
  if (declared.name != name || declared.type != type) {
    throw_mismatch(concat("Argument ", next_ + 1, " is read as ", name, " of type ", static_cast<Oid>(type),
                          ", but declared as ", declared.name, " of type ", static_cast<Oid>(declared.type), "."));
  }
}

Value Call::next_argument(Text name, Type (*type)()) {
  const Value argument = peek(name);
  if (self_checks()) check_declaration(name, type());
  skip();
  return argument;
}

void Call::throw_null_argument(Text name) { throw Error(sqlstate::kNullArgument, concat(name, " must not be null")); }

void Call::check_array(Text name, RawDatum array, bool allow_nulls) {
  ArrayType* flat = guard([&] { return DatumGetArrayTypeP(array); });
  if (ARR_NDIM(flat) > 1) throw Error(sqlstate::kInvalidValue, concat(name, " must be a one-dimensional array"));
  const size_t count = ARR_NDIM(flat) == 0 ? 0 : ARR_DIMS(flat)[0];
  if (count > kMaxBatch)
    throw Error(sqlstate::kOverLimit, concat(name, " has ", count, " items, but the limit is ", kMaxBatch));
  if (!allow_nulls && array_contains_nulls(flat))
    throw Error(sqlstate::kNullArgument, concat(name, " must not contain nulls"));
  if (PointerGetDatum(flat) != array) pfree(flat);
}

void Call::set_result_row(std::span<const Value> columns) {
  // In a FROM clause the executor has worked it out already.
  const auto* set = reinterpret_cast<ReturnSetInfo*>(info_->resultinfo);
  TupleDesc description = set != nullptr && IsA(set, ReturnSetInfo) ? set->expectedDesc : nullptr;
  if (description == nullptr &&
      guard([&] { return get_call_result_type(info_, nullptr, &description); }) != TYPEFUNC_COMPOSITE) {
    throw_mismatch("A function does not return a row.");
  }
  Columns row = checked_columns(description, columns);
  result_.datum = guard([&] {
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(description), row.datums.data(), row.nulls.data()));
  });
}

void Call::add_values(std::span<const Value> columns) {
  ReturnSetInfo* set = set_info(info_);
  Columns row = checked_columns(set->expectedDesc, columns);
  guard([&] { tuplestore_putvalues(rows_, set->expectedDesc, row.datums.data(), row.nulls.data()); });
}

size_t Call::result_columns() const { return set_info(info_)->expectedDesc->natts; }

bool Call::may_commit() const {
  return info_->context != nullptr && IsA(info_->context, CallContext) &&
         !reinterpret_cast<CallContext*>(info_->context)->atomic;
}

RelationData* Call::trigger_table() const {
  if (!CALLED_AS_TRIGGER(info_)) throw Error(sqlstate::kNotSupported, "this function can only be called as a trigger");
  return reinterpret_cast<TriggerData*>(info_->context)->tg_relation;
}

void Call::start() {
  if (!info_->flinfo->fn_retset) return;
  // Made here, since a store that is made in a subtransaction would lose its files with it.
  ReturnSetInfo* set = set_info(info_);
  guard([&] {
    MemoryContext caller_memory = MemoryContextSwitchTo(set->econtext->ecxt_per_query_memory);
    rows_ = tuplestore_begin_heap((set->allowedModes & SFRM_Materialize_Random) != 0, false, work_mem);
    MemoryContextSwitchTo(caller_memory);
  });
  set->returnMode = SFRM_Materialize;
  set->setResult = rows_;
}

RawDatum Call::finish() {
  info_->isnull = result_.is_null;
  return result_.datum;
}

RawDatum run_entry_point(FunctionCallInfoBaseData* info, Frame frame, void (*body)(Call&)) {
  RawDatum result = 0;
  raise_exceptions([&] {
    if (frame != Frame::bare) installation();
    if (frame == Frame::activating && !XactReadOnly) {
      require_worker();
    } else if (frame == Frame::activating || frame == Frame::full) {
      resume_worker();
    }
    Caller caller(info->flinfo->fn_oid, GetUserId());
    Call call(info);
    call.start();
    body(call);
    result = call.finish();
  });
  return result;
}

}  // namespace capstan::pg
