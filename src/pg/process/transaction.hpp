// The caller's transaction, subtransactions, and other transactions' ids.
#pragma once

#include <cstdint>
#include <functional>

#include "core/function_ref.hpp"

namespace capstan::pg {

// A transaction or subtransaction id with its epoch, so that it can be kept for any length of time.
using Xid = uint64_t;

Xid widen_xid(uint32_t xid);
// The current subtransaction's, once it has written.
Xid own_xid();
Xid assign_own_xid();
bool is_own(Xid xid);
bool is_running(Xid xid);
// For a transaction or subtransaction that was running after this one began.
Xid top_xid_of(Xid xid);

// Waits for it to end. See without_holding.
void wait_for(Xid xid);

bool in_recovery();
bool is_read_committed();
int nesting_level();

// Makes the writes so far visible to what follows.
void advance_command();

// Rolls back what the body did if it throws, and then rethrows: the one place where a ServerError may be caught.
void in_subtransaction(FunctionRef<void()> body);

// Runs a body that locks several things in no fixed order, without deadlock. Where it would wait (for a row with
// Wait::block, in wait_for, or in lock_until_end), it is rolled back, the wait happens with nothing held, and it
// runs again. The body must open its own tables and reset its own results. Waits inside a Statement are not covered.
void without_holding(FunctionRef<void()> body);
bool must_not_wait();

// Thrown to without_holding, with the wait that it is to do.
struct Contended {
  std::function<void()> wait;
};

enum class Ending { commit, abort, prepare, subcommit, subabort };

// The listener is called for the rest of the session, once others can see the outcome. It must not fail.
// For a subtransaction, nesting_level() is still that of the one that ends.
void listen_for_endings(void (*listener)(Ending) noexcept);

// Inside a procedure that Call::may_commit: commits, and leaves a new transaction that holds no snapshot.
// It gets one back in with_snapshot.
class Committer : Pinned {
 public:
  Committer();
  ~Committer();
  void commit();
};
void with_snapshot(FunctionRef<void()> body);

}  // namespace capstan::pg
