// The waking side of waiters.hpp: what this transaction owes, and paying it when it ends.
#include <boost/container/map.hpp>

#include "pg/settings.hpp"
#include "pg/transaction.hpp"
#include "shmem/waiter_table.hpp"

namespace capstan::shmem {
namespace {

struct Owed {
  uint32_t at_commit = 0;
  uint32_t at_rollback = 0;
  Instant alarm = Instant::infinity();
  // The deepest open subtransaction whose rollback would matter.
  int level = 0;
};

boost::container::map<Topic, Owed> owed;
int deepest_level = 0;
// Most transactions owe the same few topics as the one before, so their nodes are kept.
constexpr size_t kKeptTopics = 4;

void end_subtransaction(pg::Ending ending) {
  const int level = pg::nesting_level();
  if (deepest_level < level) return;
  deepest_level = level - 1;
  for (auto& [topic, wakeups] : owed) {
    if (wakeups.level < level) continue;
    wakeups.level = level - 1;
    if (ending == pg::Ending::subabort && WaiterTable::attached().may_have_waiters(topic)) {
      WaiterTable::Session(WaiterTable::attached()).wake(topic, wakeups.at_rollback);
    }
  }
}

void pay(pg::Ending ending) noexcept {
  if (ending == pg::Ending::subcommit || ending == pg::Ending::subabort) return end_subtransaction(ending);
  for (auto& [topic, kept] : owed) {
    const Owed wakeups = std::exchange(kept, {});
    const uint32_t items = ending == pg::Ending::commit ? wakeups.at_commit : wakeups.at_rollback;
    if (ending == pg::Ending::prepare || (items == 0 && !wakeups.alarm.finite())) continue;
    if (!WaiterTable::attached().may_have_waiters(topic)) continue;
    WaiterTable::Session table(WaiterTable::attached());
    if (items > 0) table.wake(topic, items);
    if (ending == pg::Ending::commit && wakeups.alarm.finite()) table.set_alarm(topic, wakeups.alarm);
  }
  if (owed.size() > kKeptTopics) owed.clear();
  deepest_level = 0;
}

Owed& owed_to(Topic topic) {
  static bool listening = false;
  if (!listening) {
    WaiterTable::attached();
    pg::listen_for_endings(pay);
    listening = true;
  }
  return owed[topic];
}

void add(uint32_t& total, uint32_t items) { total += std::min(items, kEveryone - total); }

}  // namespace

void wake_at_commit(Topic topic, uint32_t items) { add(owed_to(topic).at_commit, items); }

void wake_at_rollback(Topic topic, uint32_t items) {
  Owed& wakeups = owed_to(topic);
  add(wakeups.at_rollback, items);
  wakeups.level = deepest_level = pg::nesting_level();
}

void set_alarm_at_commit(Topic topic, Duration delay) {
  Owed& wakeups = owed_to(topic);
  wakeups.alarm = std::min(wakeups.alarm, pg::real_now() + delay);
}

}  // namespace capstan::shmem
