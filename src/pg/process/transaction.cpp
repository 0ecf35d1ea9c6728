#include "pg/process/transaction.hpp"

#include <optional>

#include "pg/server.hpp"

extern "C" {
#include <access/subtrans.h>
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

std::vector<void (*)(Ending) noexcept> listeners;
std::optional<Ending> unannounced;

void announce(Ending ending) {
  for (const auto listener : listeners) listener(ending);
}

void on_transaction_event(XactEvent event, void* /*argument*/) {
  if (event == XACT_EVENT_COMMIT) unannounced = Ending::commit;
  if (event == XACT_EVENT_ABORT) unannounced = Ending::abort;
  if (event == XACT_EVENT_PREPARE) unannounced = Ending::prepare;
}

// Later than the event itself, so that a process woken from here finds the invalidations sent and the locks free.
void on_resource_release(ResourceReleasePhase phase, bool /*is_commit*/, bool is_top_level, void* /*argument*/) {
  if (phase == RESOURCE_RELEASE_AFTER_LOCKS && is_top_level && unannounced) announce(*std::exchange(unannounced, {}));
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId /*own*/, SubTransactionId /*parent*/,
                             void* /*argument*/) {
  if (event == SUBXACT_EVENT_COMMIT_SUB) announce(Ending::subcommit);
  if (event == SUBXACT_EVENT_ABORT_SUB) announce(Ending::subabort);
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

Xid own_xid() { return U64FromFullTransactionId(GetCurrentFullTransactionIdIfAny()); }

Xid assign_own_xid() {
  return U64FromFullTransactionId(guard([] { return GetCurrentFullTransactionId(); }));
}

bool is_own(Xid xid) { return TransactionIdIsCurrentTransactionId(static_cast<TransactionId>(xid)); }

bool is_running(Xid xid) {
  // The server stops giving out ids long before a running one is this old.
  if (next_xid() - xid > INT32_MAX) return false;
  return guard([&] { return TransactionIdIsInProgress(static_cast<TransactionId>(xid)); });
}

Xid top_xid_of(Xid xid) {
  const auto narrow = static_cast<TransactionId>(xid);
  if (TransactionIdPrecedes(narrow, TransactionXmin)) return xid;
  return widen_xid(guard([&] { return SubTransGetTopmostTransaction(narrow); }));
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
  if (listeners.empty()) {
    guard([] {
      RegisterXactCallback(on_transaction_event, nullptr);
      RegisterSubXactCallback(on_subtransaction_event, nullptr);
      RegisterResourceReleaseCallback(on_resource_release, nullptr);
    });
  }
  listeners.push_back(listener);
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
