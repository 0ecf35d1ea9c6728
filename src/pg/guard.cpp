#include "pg/server.hpp"

extern "C" {
#include <utils/memutils.h>
}

namespace capstan::pg {
namespace {

// The latest server error, kept whole so that it is raised again unchanged.
ErrorData* latest_error = nullptr;

// Holds one error at a time, and outlives whatever the unwinding deletes.
MemoryContext emptied_error_memory() {
  static MemoryContext memory = AllocSetContextCreate(TopMemoryContext, "pg_capstan error", ALLOCSET_SMALL_SIZES);
  MemoryContextReset(memory);
  latest_error = nullptr;
  return memory;
}

void keep_error(MemoryContext caller_memory) {
  MemoryContextSwitchTo(emptied_error_memory());
  latest_error = CopyErrorData();
  FlushErrorState();
  MemoryContextSwitchTo(caller_memory);
}

// What is left of an exception once its handler has been left.
struct Report {
  int code = ERRCODE_INTERNAL_ERROR;
  const char* message = "unknown C++ exception";
  const char* detail = nullptr;
  const char* hint = nullptr;
};

// Must not raise, since it runs inside a handler.
const char* copy_text(MemoryContext memory, std::string_view text) {
  if (text.empty()) return nullptr;
  void* copy =
      MemoryContextAllocExtended(memory, text.size() + 1, MCXT_ALLOC_NO_OOM | MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
  return copy == nullptr ? "out of memory" : static_cast<char*>(memcpy(copy, text.data(), text.size()));
}

Report describe(const Error& error) {
  MemoryContext memory = emptied_error_memory();
  const std::string& code = error.code();
  return {.code = MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]),
          .message = copy_text(memory, error.what()),
          .detail = copy_text(memory, error.detail()),
          .hint = copy_text(memory, error.hint())};
}

}  // namespace

bool succeeds(FunctionRef<void()> body) {
  MemoryContext caller_memory = CurrentMemoryContext;
  volatile bool succeeded = true;
  PG_TRY();
  { body(); }
  PG_CATCH();
  { succeeded = false; }
  PG_END_TRY();
  if (!succeeded) keep_error(caller_memory);
  return succeeded;
}

void throw_kept_error() {
  const auto text = [](const char* field) { return field == nullptr ? "" : field; };
  throw ServerError(unpack_sql_state(latest_error->sqlerrcode), text(latest_error->message), text(latest_error->detail),
                    text(latest_error->hint));
}

void release(FunctionRef<void()> body) noexcept {
  if (std::uncaught_exceptions() > 0) return;
  // The server's macros for this use ++ on a volatile, which C++20 deprecates.
  InterruptHoldoffCount = InterruptHoldoffCount + 1;
  if (!succeeds(body)) elog(FATAL, "pg_capstan could not release a resource: %s", latest_error->message);
  InterruptHoldoffCount = InterruptHoldoffCount - 1;
}

void raise_exceptions(FunctionRef<void()> body) noexcept {
  Report report;
  ErrorData* original = nullptr;
  try {
    body();
    return;
  } catch (const ServerError& error) {
    original = latest_error;
    if (original == nullptr) report = describe(error);
  } catch (const Error& error) {
    report = describe(error);
  } catch (const std::bad_alloc&) {
    report = {.code = ERRCODE_OUT_OF_MEMORY, .message = "out of memory"};
  } catch (const std::exception& error) {
    report.message = copy_text(emptied_error_memory(), error.what());
  } catch (...) {
    report = {};
  }
  if (original != nullptr) ReThrowError(original);
  ereport(ERROR, errcode(report.code), errmsg_internal("%s", report.message),
          report.detail == nullptr ? 0 : errdetail_internal("%s", report.detail),
          report.hint == nullptr ? 0 : errhint("%s", report.hint));
}

void check_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) guard([] { CHECK_FOR_INTERRUPTS(); });
}

void log_line(std::string_view message) {
  guard([&] {
    ereport(LOG, errmsg_internal("%.*s", static_cast<int>(message.size()), message.data()), errhidestmt(true),
            errhidecontext(true));
  });
}

}  // namespace capstan::pg
