// The waking side of waiters.hpp: what this transaction owes, and paying it when it ends.
#include <boost/container/map.hpp>

#include "pg/catalog/settings.hpp"
#include "pg/process/transaction.hpp"
#include "shmem/wait/waiter_table.hpp"

namespace capstan::shmem {
namespace {

struct Owed {
  uint32_t at_commit = 0;
  uint32_t at_rollback = 0;
  Instant alarm = Instant::infinity();
  Duration shortest_delay = Duration::forever();
  // The deepest open subtransaction whose rollback would matter.
  int level = 0;
};

boost::container::map<WaitKey, Owed> owed;
int deepest_level = 0;
// Most transactions owe the same few wait keys as the one before, so their nodes are kept.
constexpr size_t kKeptKeys = 4;

void end_subtransaction(pg::Ending ending) {
  const int level = pg::nesting_level();
  if (deepest_level < level) return;
  deepest_level = level - 1;
  for (auto& [wait_key, wakeups] : owed) {
    if (wakeups.level < level) continue;
    wakeups.level = level - 1;
    if (ending == pg::Ending::subabort && WaiterTable::attached().may_have_waiters(wait_key)) {
      WaiterTable::Session(WaiterTable::attached()).wake(wait_key, wakeups.at_rollback);
    }
  }
}

void pay(pg::Ending ending) noexcept {
  if (ending == pg::Ending::subcommit || ending == pg::Ending::subabort) return end_subtransaction(ending);
  for (auto& [wait_key, kept] : owed) {
    const Owed wakeups = std::exchange(kept, {});
    const uint32_t items = ending == pg::Ending::commit ? wakeups.at_commit : wakeups.at_rollback;
    if (ending == pg::Ending::prepare || (items == 0 && !wakeups.alarm.finite())) continue;
    if (!WaiterTable::attached().may_have_waiters(wait_key)) continue;
    WaiterTable::Session table(WaiterTable::attached());
    if (items > 0) table.wake(wait_key, items);
    if (ending == pg::Ending::commit && wakeups.alarm.finite()) table.set_alarm(wait_key, wakeups.alarm);
  }
  if (owed.size() > kKeptKeys) owed.clear();
  deepest_level = 0;
}

Owed& owed_to(WaitKey wait_key) {
  static bool listening = false;
  if (!listening) {
    WaiterTable::attached();
    pg::listen_for_endings(pay);
    listening = true;
  }
  return owed[wait_key];
}

void add(uint32_t& total, uint32_t items) { total += std::min(items, kEveryone - total); }

}  // namespace

void wake_at_commit(WaitKey wait_key, uint32_t items) { add(owed_to(wait_key).at_commit, items); }

void wake_at_rollback(WaitKey wait_key, uint32_t items) {
  Owed& wakeups = owed_to(wait_key);
  add(wakeups.at_rollback, items);
  wakeups.level = deepest_level = pg::nesting_level();
}

void set_alarm_at_commit(WaitKey wait_key, Duration delay) {
  Owed& wakeups = owed_to(wait_key);
  // The clock has only moved on, so a batch of like entries reads it once.
  if (delay >= wakeups.shortest_delay) return;
  wakeups.shortest_delay = delay;
  wakeups.alarm = std::min(wakeups.alarm, pg::real_now() + delay);
}

}  // namespace capstan::shmem
