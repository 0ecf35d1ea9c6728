#include "pg/transaction.hpp"

#include "pg/server.hpp"

extern "C" {
#include <access/transam.h>
#include <access/xact.h>
#include <access/xlog.h>
#include <executor/spi.h>
#include <storage/lmgr.h>
#include <storage/procarray.h>
#include <utils/resowner.h>
#include <utils/snapmgr.h>
}

namespace capstan::pg {
namespace {

bool waiting_is_barred = false;

Xid next_xid() { return U64FromFullTransactionId(ReadNextFullTransactionId()); }

using Listener = void (*)(Ending) noexcept;

void on_transaction_event(XactEvent event, void* listener) {
  const auto notify = reinterpret_cast<Listener>(listener);
  if (event == XACT_EVENT_COMMIT) notify(Ending::commit);
  if (event == XACT_EVENT_ABORT) notify(Ending::abort);
  if (event == XACT_EVENT_PREPARE) notify(Ending::prepare);
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId /*own*/, SubTransactionId /*parent*/,
                             void* listener) {
  const auto notify = reinterpret_cast<Listener>(listener);
  if (event == SUBXACT_EVENT_COMMIT_SUB) notify(Ending::subcommit);
  if (event == SUBXACT_EVENT_ABORT_SUB) notify(Ending::subabort);
}

class BarWaiting : Pinned {
 public:
  BarWaiting() { waiting_is_barred = true; }
  ~BarWaiting() { waiting_is_barred = false; }
};

}  // namespace

Xid widen_xid(uint32_t xid) {
  const Xid next = next_xid();
  return next - static_cast<uint32_t>(static_cast<uint32_t>(next) - xid);
}

bool is_own(Xid xid) { return TransactionIdIsCurrentTransactionId(static_cast<TransactionId>(xid)); }

bool is_running(Xid xid) {
  // The server stops giving out ids long before a running one is this old.
  if (next_xid() - xid > INT32_MAX) return false;
  return guard([&] { return TransactionIdIsInProgress(static_cast<TransactionId>(xid)); });
}

void wait_for(Xid xid) {
  if (waiting_is_barred) throw Contended{[xid] { wait_for(xid); }};
  guard([&] { XactLockTableWait(static_cast<TransactionId>(xid), nullptr, nullptr, XLTW_None); });
}

bool in_recovery() { return RecoveryInProgress(); }

bool is_read_committed() { return !IsolationUsesXactSnapshot(); }

int nesting_level() { return GetCurrentTransactionNestLevel(); }

void advance_command() {
  guard([] { CommandCounterIncrement(); });
}

void in_subtransaction(FunctionRef<void()> body) {
  MemoryContext caller_memory = CurrentMemoryContext;
  ResourceOwner caller_resources = CurrentResourceOwner;
  const auto leave = [&](void (*ending)()) {
    guard([&] { ending(); });
    MemoryContextSwitchTo(caller_memory);
    CurrentResourceOwner = caller_resources;
  };
  guard([] { BeginInternalSubTransaction(nullptr); });
  MemoryContextSwitchTo(caller_memory);
  std::exception_ptr failure;
  try {
    body();
  } catch (...) {
    failure = std::current_exception();
  }
  leave(failure ? RollbackAndReleaseCurrentSubTransaction : ReleaseCurrentSubTransaction);
  if (failure) std::rethrow_exception(failure);
}

void without_holding(FunctionRef<void()> body) {
  if (waiting_is_barred) return body();
  std::function<void()> wait = [] {};
  for (;;) {
    try {
      // Waiting inside the next attempt keeps a named lock once it is granted.
      return in_subtransaction([&] {
        wait();
        const BarWaiting barred;
        body();
      });
    } catch (Contended& contended) {
      wait = std::move(contended.wait);
    }
    check_interrupts();
  }
}

bool must_not_wait() { return waiting_is_barred; }

void listen_for_endings(void (*listener)(Ending) noexcept) {
  guard([&] {
    RegisterXactCallback(on_transaction_event, reinterpret_cast<void*>(listener));
    RegisterSubXactCallback(on_subtransaction_event, reinterpret_cast<void*>(listener));
  });
}

Committer::Committer() {
  guard([] { SPI_connect_ext(SPI_OPT_NONATOMIC); });
}

Committer::~Committer() {
  release([] { SPI_finish(); });
}

void Committer::commit() {  // NOLINT(readability-convert-member-functions-to-static): needs the connection
  guard([] { SPI_commit(); });
}

void with_snapshot(FunctionRef<void()> body) {
  guard([] { PushActiveSnapshot(GetTransactionSnapshot()); });
  body();
  guard([] { PopActiveSnapshot(); });
}

}  // namespace capstan::pg
