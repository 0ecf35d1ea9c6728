// The ids whose transactions are open, or did not commit, from when they are drawn until a table says so.
// They are kept in an account for each database, which a restart loses. So may very many other databases' accounts.
#pragma once

#include <optional>
#include <span>

#include "pg/memory.hpp"
#include "pg/process/transaction.hpp"

namespace capstan::shmem {

// When there are too many, some grow to take in ids that were committed.
struct Doubt {
  int64_t first = 0;
  int64_t last = 0;
  // A transaction whose commit ends the doubt: the prepared one that drew the ids, or one that has written them down.
  pg::Xid ended_by = 0;

  bool operator==(const Doubt&) const = default;
};

// Empty without an account. Otherwise zero, or the id above which another database drew ids that are not yet looked at.
std::optional<int64_t> foreign_ids_above();
// Does nothing if another session has opened it meanwhile.
void open_account(std::span<const Doubt> doubts, int64_t foreign_above);
// These do nothing without an account. The second also does nothing if the id has changed meanwhile.
void expect_foreign_ids(int64_t above);
void add_foreign_ids(int64_t above, std::span<const Doubt> doubts);

// Follows the transaction for which `draw` fills the ids, in rising order. It must wait for no transaction.
void draw_on_account(std::span<int64_t> ids, FunctionRef<void()> draw);

// Does nothing without an account.
void add_doubt(const Doubt& doubt);

// Ask before doubts(). Any lower id that had been drawn before this call is committed, or among those.
int64_t lowest_open_id();
// Those that are not committed. Any other id that had been drawn before this call has had its row, or has a doubt.
pg::Vector<Doubt> latest_draws_of_others();
// A rollback is visible a moment before its doubts are.
void wait_for_rollbacks();
// Empty without an account.
std::optional<pg::Vector<Doubt>> doubts();

// These do nothing to a doubt that has changed.
void set_ended_by(const Doubt& doubt, pg::Xid xid);
void drop(const Doubt& doubt);

}  // namespace capstan::shmem
