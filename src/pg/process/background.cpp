#include "pg/process/background.hpp"

#include <csignal>

#include "pg/process/shared_memory.hpp"
#include "pg/process/transaction.hpp"
#include "pg/server.hpp"

extern "C" {
#include <access/xact.h>
#include <access/xlog.h>
#include <commands/async.h>
#include <pgstat.h>
#include <postmaster/bgworker.h>
#include <postmaster/interrupt.h>
#include <storage/ipc.h>
#include <storage/latch.h>
#include <tcop/tcopprot.h>
#include <utils/guc.h>
#include <utils/memutils.h>
#include <utils/timestamp.h>
}

namespace capstan::pg {
namespace {

constexpr int kRestartSeconds = 1;

// These win over whatever the server, the database or the role has set.
constexpr std::array<std::pair<const char*, const char*>, 4> kOwnSettings{{
    // Well below deadlock_timeout, so that in a deadlock with a user's DDL it is this process that gives way.
    {"lock_timeout", "200ms"},
    // A missing standby must not stall it. Whoever acts on its work commits later, and so waits for its WAL too.
    {"synchronous_commit", "local"},
    {"search_path", "pg_catalog, pg_temp"},
    {"capstan.fake_now", ""},
}};

bool is_connecting = false;
bool (*is_cancel_meant)() noexcept = nullptr;

BackgroundWorker describe(const BackgroundProgram& program) {
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = program.restarts ? kRestartSeconds : BGW_NEVER_RESTART;
  strlcpy(worker.bgw_name, program.type, sizeof(worker.bgw_name));
  strlcpy(worker.bgw_type, program.type, sizeof(worker.bgw_type));
  strlcpy(worker.bgw_library_name, "$libdir/pg_capstan", sizeof(worker.bgw_library_name));
  strlcpy(worker.bgw_function_name, program.entry_point, sizeof(worker.bgw_function_name));
  return worker;
}

// A dropped database is a FATAL error, after which the postmaster would retry for ever. Only status 0 stops that.
void end_for_good_if_connecting(int status, Datum /*argument*/) {
  if (status != 0 && is_connecting) proc_exit(0);
}

}  // namespace

bool is_preloaded() {
  static const bool preloaded = process_shared_preload_libraries_in_progress;
  return preloaded;
}

bool may_run_background_processes() { return IsUnderPostmaster && !IsBinaryUpgrade && !in_recovery(); }

size_t background_slot_count() { return max_worker_processes; }

void start_with_server(const BackgroundProgram& program) {
  BackgroundWorker worker = describe(program);
  guard([&] { RegisterBackgroundWorker(&worker); });
}

BackgroundProcess start_background_process(const BackgroundProgram& program, std::span<const std::byte> argument) {
  BackgroundWorker worker = describe(program);
  memcpy(worker.bgw_extra, argument.data(), std::min(argument.size(), sizeof(worker.bgw_extra)));
  BackgroundWorkerHandle* handle = nullptr;
  guard([&] {
    MemoryContext caller_memory = MemoryContextSwitchTo(TopMemoryContext);
    RegisterDynamicBackgroundWorker(&worker, &handle);
    MemoryContextSwitchTo(caller_memory);
  });
  return handle == nullptr ? nullptr : BackgroundProcess(handle, pfree);
}

bool has_ended(const BackgroundProcess& process) {
  pid_t pid = 0;
  return guard([&] { return GetBackgroundWorkerPid(process.get(), &pid); }) == BGWH_STOPPED;
}

void ask_to_cancel(int32_t pid) { kill(pid, SIGUSR2); }

void terminate(int32_t pid) { kill(pid, SIGTERM); }

void run_background_process(FunctionRef<void()> body) {
  pqsignal(SIGTERM, die);
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  BackgroundWorkerUnblockSignals();
  raise_exceptions(body);
}

const void* background_argument() { return MyBgworkerEntry->bgw_extra; }

int32_t own_pid() { return MyProcPid; }

void connect_to(uint32_t database) {
  guard([&] {
    on_proc_exit(end_for_good_if_connecting, 0);
    is_connecting = database != InvalidOid;
    BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
    is_connecting = false;
    for (const auto& [name, value] : kOwnSettings) SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
  });
}

void connect_as(uint32_t database, uint32_t role) {
  guard([&] { BackgroundWorkerInitializeConnectionByOid(database, role, 0); });
}

void restart_process() { proc_exit(1); }

void cancel_when_asked(bool (*test)() noexcept) {
  is_cancel_meant = test;
  pqsignal(SIGUSR2, [](int signal) {
    if (is_cancel_meant()) StatementCancelHandler(signal);
  });
}

void forget_cancel() { QueryCancelPending = false; }

void in_transaction(const char* activity, FunctionRef<void()> body) {
  MemoryContext caller_memory = CurrentMemoryContext;
  std::exception_ptr failure;
  try {
    guard([&] {
      SetCurrentStatementStartTimestamp();
      pgstat_report_activity(STATE_RUNNING, activity);
      StartTransactionCommand();
      XactIsoLevel = XACT_READ_COMMITTED;
    });
    with_snapshot(body);
    guard([] { CommitTransactionCommand(); });
  } catch (...) {
    failure = std::current_exception();
  }
  guard([&] {
    if (failure) AbortOutOfAnyTransaction();
    pgstat_report_activity(STATE_IDLE, nullptr);
  });
  MemoryContextSwitchTo(caller_memory);
  if (failure) std::rethrow_exception(failure);
}

void allow_writes() { XactReadOnly = false; }

void flush_last_commit() {
  guard([] { XLogFlush(XactLastCommitEnd); });
}

void sleep_for(Duration time) {
  const Instant end = Instant{GetCurrentTimestamp()} + time;
  for (Duration left = time; left > Duration{} && left <= time; left = end - Instant{GetCurrentTimestamp()})
    sleep_on_latch(left);
}

bool idle(FunctionRef<void()> sleep) {
  try {
    sleep();
  } catch (const ServerError& error) {
    // Outside a transaction there is nothing to roll back.
    if (error.code() != unpack_sql_state(ERRCODE_QUERY_CANCELED)) throw;
  }
  if (ConfigReloadPending == 0) return false;
  ConfigReloadPending = 0;
  guard([] { ProcessConfigFile(PGC_SIGHUP); });
  return true;
}

void report_table_statistics() {
  // Unforced, it does the work at most once a second.
  guard([] { pgstat_report_stat(false); });
}

void log_warning(std::string_view message) {
  guard([&] { ereport(WARNING, errmsg_internal("%.*s", static_cast<int>(message.size()), message.data())); });
}

void notify(const char* channel, std::string_view payload) {
  const std::string terminated{payload};
  guard([&] { Async_Notify(channel, terminated.c_str()); });
}

}  // namespace capstan::pg
