#include "pg/call/user_code.hpp"

#include <map>

#include "pg/process/transaction.hpp"
#include "pg/server.hpp"
#include "pg/value/text.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/namespace.h>
#include <catalog/pg_type.h>
#include <commands/prepare.h>
#include <commands/sequence.h>
#include <commands/trigger.h>
#include <executor/spi.h>
#include <jit/jit.h>
#include <parser/analyze.h>
#include <pgstat.h>
#include <replication/slot.h>
#include <storage/proc.h>
#include <tcop/pquery.h>
#include <tcop/tcopprot.h>
#include <tcop/utility.h>
#include <utils/guc.h>
#include <utils/lsyscache.h>
#include <utils/memutils.h>
#include <utils/snapmgr.h>
#include <utils/timeout.h>
}

namespace capstan::pg {
namespace {

constexpr size_t kLongestMessage = 200;

// Outlives the transactions that a script commits.
MemoryContext script_memory() {
  static MemoryContext memory = AllocSetContextCreate(TopMemoryContext, "pg_capstan script", ALLOCSET_DEFAULT_SIZES);
  return memory;
}

void start_statement_timer() {
  if (StatementTimeout > 0) {
    enable_timeout_after(STATEMENT_TIMEOUT, StatementTimeout);
  } else if (get_timeout_active(STATEMENT_TIMEOUT)) {
    disable_timeout(STATEMENT_TIMEOUT, false);
  }
}

void leave_user_code() {
  if (get_timeout_active(STATEMENT_TIMEOUT)) disable_timeout(STATEMENT_TIMEOUT, false);
  debug_query_string = nullptr;
}

// What the server's own main loop does after an error.
void recover() {
  disable_all_timeouts(false);
  QueryCancelPending = false;
  debug_query_string = nullptr;
  AbortOutOfAnyTransaction();
  PortalErrorCleanup();
  if (MyReplicationSlot != nullptr) ReplicationSlotRelease();
  jit_reset_after_error();
}

// A statement at the top level may commit, and one below it may leave something behind for the next.
bool belongs_at_top_level(Node* statement, bool is_alone) {
  switch (nodeTag(statement)) {
    case T_LockStmt:
    case T_VariableSetStmt:
    case T_ConstraintsSetStmt:
    case T_DeclareCursorStmt:
      return false;
    case T_VacuumStmt:
      return is_alone || reinterpret_cast<VacuumStmt*>(statement)->is_vacuumcmd;
    default:
      return true;
  }
}

void commit_unless_in_block() {
  CommitTransactionCommand();
  SetCurrentStatementStartTimestamp();
  StartTransactionCommand();
}

void run_statement(RawStmt* raw, const char* sql, bool is_alone) {
  Node* statement = raw->stmt;
  const bool controls_transaction = IsA(statement, TransactionStmt);
  const bool is_top_level = belongs_at_top_level(statement, is_alone);
  // It insists on being the first to write.
  if (IsA(statement, DropStmt) && reinterpret_cast<DropStmt*>(statement)->concurrent) commit_unless_in_block();
  start_statement_timer();

  MemoryContextSwitchTo(script_memory());
  const CommandTag tag = CreateCommandTag(statement);
  const bool needs_snapshot = analyze_requires_snapshot(raw);
  if (needs_snapshot) PushActiveSnapshot(GetTransactionSnapshot());
  List* queries = pg_analyze_and_rewrite_fixedparams(raw, sql, nullptr, 0, nullptr);
  List* plans = pg_plan_queries(queries, sql, CURSOR_OPT_PARALLEL_OK, nullptr);
  if (needs_snapshot) PopActiveSnapshot();

  Portal portal = CreatePortal("", true, true);
  portal->visible = false;
  PortalDefineQuery(portal, nullptr, sql, tag, plans, nullptr);
  PortalStart(portal, nullptr, 0, InvalidSnapshot);
  QueryCompletion completion;
#if PG_VERSION_NUM >= 180000
  PortalRun(portal, FETCH_ALL, is_top_level, None_Receiver, None_Receiver, &completion);
#else
  PortalRun(portal, FETCH_ALL, is_top_level, true, None_Receiver, None_Receiver, &completion);
#endif
  PortalDrop(portal, false);

  if (controls_transaction || (MyXactFlags & XACT_FLAGS_NEEDIMMEDIATECOMMIT) != 0) {
    commit_unless_in_block();
  } else {
    CommandCounterIncrement();
  }
  MemoryContextSwitchTo(CurTransactionContext);
}

SPIPlanPtr kept_plan(const char* query, SPIPlanPtr& plan) {
  if (plan != nullptr) return plan;
  Oid json = JSONBOID;
  SPIPlanPtr prepared = SPI_prepare(query, 1, &json);
  if (prepared == nullptr || SPI_keepplan(prepared) != 0) elog(ERROR, "could not prepare: %s", query);
  return plan = prepared;
}

}  // namespace

void check_script(Text argument, Text sql) {
  const std::string terminated{sql};
  List* statements = NIL;
  try {
    in_subtransaction([&] { statements = guard([&] { return pg_parse_query(terminated.c_str()); }); });
  } catch (const ServerError& error) {
    if (error.code().starts_with("57")) throw;
    throw Error(sqlstate::kInvalidValue, concat(argument, " is not valid: ", clip_text(error.what(), kLongestMessage)));
  }
  if (statements == NIL) throw Error(sqlstate::kInvalidValue, concat(argument, " must have a statement"));
  for (int i = 0; i < list_length(statements); ++i) {
    Node* statement = static_cast<RawStmt*>(list_nth(statements, i))->stmt;
    if (IsA(statement, CopyStmt) && reinterpret_cast<CopyStmt*>(statement)->filename == nullptr)
      throw Error(sqlstate::kInvalidValue, concat(argument, " has no client to copy from or to"));
  }
}

void in_user_transaction(const char* activity, FunctionRef<void()> code, FunctionRef<void()> finish) {
  MemoryContext caller_memory = CurrentMemoryContext;
  std::exception_ptr failure;
  try {
    guard([&] {
      SetCurrentStatementStartTimestamp();
      pgstat_report_activity(STATE_RUNNING, activity);
      debug_query_string = activity;
      StartTransactionCommand();
      start_statement_timer();
    });
    code();
    guard([] {
      AfterTriggerFireDeferred();
      leave_user_code();
      XactReadOnly = false;
    });
    with_snapshot(finish);
    guard([] { CommitTransactionCommand(); });
  } catch (...) {
    failure = std::current_exception();
  }
  guard([&] {
    if (failure) recover();
    MemoryContextSwitchTo(caller_memory);
    MemoryContextReset(script_memory());
  });
  if (failure) std::rethrow_exception(failure);
}

std::optional<Json> call_function(const FunctionName& function, Json argument) {
  static std::map<std::string, SPIPlanPtr> plans;
  const std::optional<uint32_t> id = find_function(function);
  const bool has_result = id && guard([&] { return get_func_rettype(*id); }) != VOIDOID;
  const std::string call = concat(function.qualified(), function.takes_json ? "($1)" : "()");
  const std::string query = has_result ? concat("SELECT pg_catalog.to_jsonb(", call, ")") : concat("SELECT ", call);
  SPIPlanPtr& plan = plans[query];
  const Datum result = guard([&] {
    SPI_connect();
    Datum value = argument.datum;
    const int outcome = SPI_execute_plan(kept_plan(query.c_str(), plan), &value, nullptr, false, 0);
    if (outcome < 0) elog(ERROR, "could not execute: %s", SPI_result_code_string(outcome));
    bool is_null = true;
    if (has_result && SPI_processed > 0)
      value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null);
    // The value may lie in a TOAST table of the user's.
    value = is_null ? 0 : SPI_datumTransfer(PointerGetDatum(PG_DETOAST_DATUM(value)), false, -1);
    SPI_finish();
    return value;
  });
  return result == 0 ? std::nullopt : std::optional(Json{result});
}

void run_script(const std::string& sql) {
  // An error returns to the context that the guard began in, which a commit must not have deleted.
  MemoryContextSwitchTo(guard([] { return script_memory(); }));
  guard([&] {
    List* statements = pg_parse_query(sql.c_str());
    for (int i = 0; i < list_length(statements); ++i)
      run_statement(static_cast<RawStmt*>(list_nth(statements, i)), sql.c_str(), list_length(statements) == 1);
  });
  if (IsTransactionBlock()) throw Error(sqlstate::kInvalidValue, "the SQL begins a transaction and does not end it");
}

void reset_session() {
  // DISCARD ALL, but for the plans, which hold nothing of a job's.
  guard([] {
    PortalHashTableDeleteAll();
    SetPGVariable("session_authorization", NIL, false);
    SetPGVariable("role", NIL, false);
    ResetAllOptions();
    DropAllPreparedStatements();
    LockReleaseAll(USER_LOCKMETHOD, true);
    ResetTempTableNamespace();
    ResetSequenceCaches();
  });
}

}  // namespace capstan::pg
