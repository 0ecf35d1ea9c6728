#include "shmem/ids/doubts.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "pg/catalog/installation.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/process/background.hpp"
#include "pg/process/shared_memory.hpp"
#include "pg/process/xid_status.hpp"

namespace capstan::shmem {
namespace {

constexpr size_t kMaxDoubts = 1024;
constexpr size_t kAccountsWithoutWorker = 32;
constexpr int64_t kLowestId = 1;
constexpr int64_t kDrawing = -1;

struct Account {
  std::atomic<uint64_t> key = 0;  // read without the lock
  std::atomic<int64_t> foreign_above = 0;
  Instant used_at = Instant::minus_infinity();
  size_t count = 0;
  std::array<Doubt, kMaxDoubts> doubts{};

  std::span<Doubt> listed() { return {doubts.data(), count}; }

  void add(const Doubt& doubt) {
    const auto widen = [&](Doubt& other) {
      other = {std::min(other.first, doubt.first), std::max(other.last, doubt.last),
               other.ended_by == doubt.ended_by ? doubt.ended_by : 0};
    };
    const auto gap_to = [&](const Doubt& other) {
      return std::max(other.first - doubt.last, doubt.first - other.last);
    };
    if (count > 0 && listed().back().ended_by == doubt.ended_by && listed().back().last == doubt.first - 1) {
      widen(listed().back());
    } else if (count == kMaxDoubts) {
      widen(*std::ranges::min_element(listed(), {}, gap_to));
    } else {
      doubts.at(count++) = doubt;
    }
  }
};

// What a process's transaction has drawn. Only that process writes it.
struct alignas(64) Drawer {
  std::atomic<uint64_t> key = 0;
  std::atomic<int64_t> lowest = 0;
  // That of its latest draw, which any rollback of a draw takes with it.
  std::atomic<pg::Xid> xid = 0;
  // Its latest run of ids, which may have no rows yet.
  std::atomic<int64_t> first = 0;
  std::atomic<int64_t> last = 0;
};

struct Drawn {
  uint64_t key;
  int level;
  pg::Xid xid;
  int64_t first;
  int64_t last;
};

std::vector<Drawn> drawn;

size_t account_count() { return pg::background_slot_count() + kAccountsWithoutWorker; }

const pg::SharedRegion& region() {
  static const pg::SharedRegion shared(
      "pg_capstan ids", pg::process_count() * sizeof(Drawer) + account_count() * sizeof(Account),
      [](void* memory, size_t /*size*/) {
        void* rest = std::uninitialized_default_construct_n(static_cast<Drawer*>(memory), pg::process_count());
        std::uninitialized_default_construct_n(static_cast<Account*>(rest), account_count());
      });
  return shared;
}

std::span<Drawer> drawers() { return {static_cast<Drawer*>(region().memory()), pg::process_count()}; }

std::span<Account> accounts() {
  return {static_cast<Account*>(static_cast<void*>(std::to_address(drawers().end()))), account_count()};
}

uint64_t own_key() { return uint64_t{pg::installation().database} << 32U | pg::installation().extension; }

Account* account_of(uint64_t key) {
  static Account* remembered = nullptr;
  if (remembered != nullptr && remembered->key == key) return remembered;
  const auto all = accounts();
  const auto found = std::ranges::find_if(all, [&](const Account& account) { return account.key == key; });
  return remembered = found == all.end() ? nullptr : &*found;
}

void show_drawn() {
  Drawer& own = drawers()[pg::own_process()];
  own.first.store(kDrawing, std::memory_order_release);
  own.xid.store(drawn.empty() ? 0 : drawn.back().xid, std::memory_order_release);
  own.lowest.store(drawn.empty() ? 0 : drawn.front().first, std::memory_order_release);
  own.last.store(drawn.empty() ? 0 : drawn.back().last, std::memory_order_release);
  own.first.store(drawn.empty() ? 0 : drawn.back().first, std::memory_order_release);
}

void follow(pg::Ending ending) noexcept {
  const bool is_inner = ending == pg::Ending::subcommit || ending == pg::Ending::subabort;
  const int level = is_inner ? pg::nesting_level() : 0;
  const auto own = std::ranges::partition_point(drawn, [&](const Drawn& ids) { return ids.level < level; });
  if (ending == pg::Ending::subcommit) {
    for (Drawn& ids : std::span(own, drawn.end())) ids.level = level - 1;
    return;
  }
  if (ending != pg::Ending::commit && own != drawn.end()) {
    const pg::Xid prepared = ending == pg::Ending::prepare ? own->xid : 0;
    const pg::SharedRegion::Lock lock(region());
    for (const Drawn& ids : std::span(own, drawn.end())) {
      if (Account* account = account_of(ids.key)) account->add({ids.first, ids.last, prepared});
    }
  }
  drawn.erase(own, drawn.end());
  show_drawn();
}

void change(const Doubt& doubt, FunctionRef<void(Account&, Doubt&)> apply) {
  const uint64_t key = own_key();
  const pg::SharedRegion::Lock lock(region());
  Account* account = account_of(key);
  if (account == nullptr) return;
  const auto listed = account->listed();
  if (const auto found = std::ranges::find(listed, doubt); found != listed.end()) apply(*account, *found);
}

}  // namespace

std::optional<int64_t> foreign_ids_above() {
  const Account* account = account_of(own_key());
  return account == nullptr ? std::nullopt : std::optional(account->foreign_above.load());
}

void expect_foreign_ids(int64_t above) {
  const uint64_t key = own_key();
  const pg::SharedRegion::Lock lock(region());
  if (Account* account = account_of(key)) account->foreign_above = above;
}

void add_foreign_ids(int64_t above, std::span<const Doubt> doubts) {
  const uint64_t key = own_key();
  const pg::SharedRegion::Lock lock(region());
  Account* account = account_of(key);
  if (account == nullptr || account->foreign_above != above) return;
  for (const Doubt& doubt : doubts) account->add(doubt);
  account->foreign_above = 0;
}

void open_account(std::span<const Doubt> doubts, int64_t foreign_above) {
  const uint64_t key = own_key();
  const Instant now = pg::real_now();
  const pg::SharedRegion::Lock lock(region());
  if (account_of(key) != nullptr) return;
  Account& account = *std::ranges::min_element(accounts(), {}, &Account::used_at);
  account.used_at = now;
  account.count = 0;
  account.foreign_above = foreign_above;
  for (const Doubt& doubt : doubts) account.add(doubt);
  account.key = key;
}

void draw_on_account(std::span<int64_t> ids, FunctionRef<void()> draw) {
  static bool listening = false;
  Drawer& own = drawers()[pg::own_process()];
  if (!listening) pg::listen_for_endings(follow);
  listening = true;
  const uint64_t key = own_key();
  const pg::Xid xid = pg::assign_own_xid();
  // The sequence's lock makes these visible to whoever sees the draw.
  own.key.store(key, std::memory_order_release);
  if (drawn.empty()) own.lowest.store(kLowestId, std::memory_order_release);
  own.first.store(kDrawing, std::memory_order_release);
  draw();
  const int level = pg::nesting_level();
  for (const int64_t id : ids) {
    if (!drawn.empty() && drawn.back().xid == xid && drawn.back().key == key && drawn.back().last == id - 1) {
      drawn.back().last = id;
    } else {
      drawn.push_back({key, level, xid, id, id});
    }
  }
  show_drawn();
}

void add_doubt(const Doubt& doubt) {
  const uint64_t key = own_key();
  const pg::SharedRegion::Lock lock(region());
  if (Account* account = account_of(key)) account->add(doubt);
}

int64_t lowest_open_id() {
  const uint64_t key = own_key();
  int64_t lowest = INT64_MAX;
  for (const Drawer& drawer : drawers()) {
    if (const int64_t id = drawer.lowest; id != 0 && drawer.key == key) lowest = std::min(lowest, id);
  }
  return lowest;
}

pg::Vector<Doubt> latest_draws_of_others() {
  const uint64_t key = own_key();
  pg::Vector<Doubt> draws;
  for (const Drawer& drawer : drawers()) {
    if (&drawer == &drawers()[pg::own_process()] || drawer.key != key) continue;
    Doubt ids;
    while ((ids = {drawer.first, drawer.last, drawer.xid}).first == kDrawing || ids.first != drawer.first)
      pg::sleep_for(Duration::milliseconds(1));
    if (ids.first != 0 && pg::status_of(ids.ended_by) != pg::XidStatus::committed)
      draws.push_back({ids.first, ids.last});
  }
  return draws;
}

void wait_for_rollbacks() {
  const uint64_t key = own_key();
  for (const Drawer& drawer : drawers()) {
    const pg::Xid xid = drawer.xid;
    if (xid == 0 || drawer.key != key || !pg::has_begun_to_abort(xid)) continue;
    while (drawer.xid == xid) pg::sleep_for(Duration::milliseconds(1));
  }
}

std::optional<pg::Vector<Doubt>> doubts() {
  const uint64_t key = own_key();
  const Instant now = pg::real_now();
  pg::Vector<Doubt> copy;
  copy.reserve(kMaxDoubts);
  const pg::SharedRegion::Lock lock(region());
  Account* account = account_of(key);
  if (account == nullptr) return std::nullopt;
  account->used_at = now;
  std::ranges::copy(account->listed(), std::back_inserter(copy));
  return copy;
}

void set_ended_by(const Doubt& doubt, pg::Xid xid) {
  change(doubt, [&](Account& /*account*/, Doubt& listed) { listed.ended_by = xid; });
}

void drop(const Doubt& doubt) {
  change(doubt, [](Account& account, Doubt& listed) {
    std::copy(&listed + 1, std::to_address(account.listed().end()), &listed);
    --account.count;
  });
}

}  // namespace capstan::shmem
