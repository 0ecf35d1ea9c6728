// Starting background processes, and being one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/function_ref.hpp"
#include "core/time.hpp"

struct BackgroundWorkerHandle;

namespace capstan::pg {

struct BackgroundProgram {
  const char* type;         // its backend_type
  const char* entry_point;  // an exported function that calls run_background_process
  // Whether the postmaster starts it again a second after it has been terminated or has failed. Never after it returns.
  bool restarts = true;
};

// Whether the library is being, or was, loaded through shared_preload_libraries. Ask first while it loads.
bool is_preloaded();
// False on a standby, during pg_upgrade and in single-user mode.
bool may_run_background_processes();
size_t background_slot_count();

// Only while preloading. It starts once the server accepts writes.
void start_with_server(const BackgroundProgram& program);

using BackgroundProcess = std::shared_ptr<BackgroundWorkerHandle>;

// Null if every slot is taken.
BackgroundProcess start_background_process(const BackgroundProgram& program, std::span<const std::byte> argument);
bool has_ended(const BackgroundProcess& process);

// These only send a signal. The first is for a process that has called cancel_when_asked.
void ask_to_cancel(int32_t pid);
void terminate(int32_t pid);

// The rest is for the process itself.

void run_background_process(FunctionRef<void()> body);
const void* background_argument();
int32_t own_pid();

// Zero connects to the shared catalogs alone. If the database cannot be opened, the process ends for good.
void connect_to(uint32_t database);
// As if that role had logged in: with its settings, and no way to another role's rights.
void connect_as(uint32_t database, uint32_t role);
[[noreturn]] void restart_process();

// On ask_to_cancel, cancels the running statement if the test says so. The test runs in a signal handler.
void cancel_when_asked(bool (*test)() noexcept);
// Drops a cancel that came too late for what it was meant for.
void forget_cancel();

// Under READ COMMITTED. Commits unless the body throws. `activity` shows in pg_stat_activity.
void in_transaction(const char* activity, FunctionRef<void()> body);
// Whatever default_transaction_read_only says.
void allow_writes();
// Waits until the last commit is on this server's disk, if synchronous_commit has not.
void flush_last_commit();

// Goes on sleeping when the latch is set.
void sleep_for(Duration time);

// Runs a sleep outside any transaction, which a cancel merely ends. Returns whether it then reloaded the configuration.
bool idle(FunctionRef<void()> sleep);

// A process without a client has to ask for this, or autovacuum never hears of its dead rows.
void report_table_statistics();

void log_warning(std::string_view message);

void notify(const char* channel, std::string_view payload);

}  // namespace capstan::pg
