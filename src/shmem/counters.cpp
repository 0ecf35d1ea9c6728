#include "shmem/counters.hpp"

#include <map>
#include <span>

#include "core/place.hpp"
#include "pg/installation.hpp"
#include "pg/settings.hpp"
#include "pg/shared_memory.hpp"
#include "pg/transaction.hpp"

namespace capstan::shmem {
namespace {

// A series lives in one of the slots of its set.
constexpr size_t kSets = 128;
constexpr size_t kSlotsPerSet = 16;

struct Name {
  uint8_t size;
  std::array<char, 255> bytes;

  void assign(std::string_view text) { size = static_cast<uint8_t>(text.copy(bytes.data(), bytes.size())); }
  [[nodiscard]] std::string_view view() const { return {bytes.data(), size}; }
};

struct Slot {
  uint64_t installation;
  uint64_t last_used;
  Tally tally;
  bool is_workflow;
  Name queue;
  Name group;
};

struct Set {
  std::array<uint64_t, kSlotsPerSet> keys;
  std::array<Slot, kSlotsPerSet> slots;
};

struct Shared {
  uint64_t clock;
  std::array<Set, kSets> sets;
};

pg::SharedRegion& region() {
  static pg::SharedRegion counters("pg_capstan counters", sizeof(Shared), [](void* /*memory*/, size_t /*size*/) {});
  return counters;
}

Shared& shared() { return *static_cast<Shared*>(region().memory()); }

uint64_t installation_id() {
  return static_cast<uint64_t>(pg::installation().database) << 32U | pg::installation().extension;
}

struct Pending {
  uint64_t installation = 0;
  Series series;
};

// By nesting level, then by the series' key.
using PendingMap = std::map<std::pair<int, uint64_t>, Pending>;
PendingMap pending;
// Most transactions count one series, and the same as the one before: its node is kept.
PendingMap::node_type spare;
PendingMap::value_type* latest = nullptr;

void publish(uint64_t key, const Pending& counted) {
  const pg::SharedRegion::Lock lock(region());
  Set& set = shared().sets[key % kSets];
  size_t way = std::ranges::find(set.keys, key) - set.keys.begin();
  if (way == kSlotsPerSet) {
    way = std::ranges::min_element(set.slots, {}, &Slot::last_used) - set.slots.begin();
    set.keys[way] = key;
    Slot& slot = set.slots[way] = {};
    slot.installation = counted.installation;
    slot.is_workflow = counted.series.is_workflow;
    slot.queue.assign(counted.series.queue);
    slot.group.assign(counted.series.group);
  }
  set.slots[way].last_used = ++shared().clock;
  set.slots[way].tally += counted.series.tally;
}

void settle(pg::Ending ending) noexcept {
  latest = nullptr;
  const bool is_nested = ending == pg::Ending::subcommit || ending == pg::Ending::subabort;
  const int level = is_nested ? pg::nesting_level() : 0;
  while (!pending.empty() && pending.rbegin()->first.first >= level) {
    spare = pending.extract(std::prev(pending.end()));
    if (ending == pg::Ending::commit) publish(spare.key().second, spare.mapped());
    if (ending != pg::Ending::subcommit) continue;
    spare.key().first = level - 1;
    auto parent = pending.insert(std::move(spare));
    if (!parent.inserted) parent.position->second.series.tally += parent.node.mapped().series.tally;
    spare = std::move(parent.node);
  }
}

}  // namespace

void Histogram::observe(Duration duration) {
  ++buckets[std::ranges::lower_bound(kBounds, duration) - kBounds.begin()];
  // A job that was due at -infinity must not swamp the sum.
  if (duration > Duration{} && duration < Duration::forever()) seconds += static_cast<double>(duration.micros) / 1e6;
}

Tally& Tally::operator+=(const Tally& other) {
  const auto add = [](auto& totals, const auto& counted) {
    std::ranges::transform(totals, counted, totals.begin(), std::plus{});
  };
  add(counts, other.counts);
  add(waiting.buckets, other.waiting.buckets);
  add(running.buckets, other.running.buckets);
  waiting.seconds += other.waiting.seconds;
  running.seconds += other.running.seconds;
  return *this;
}

Tally& tally(std::string_view queue, std::string_view group, bool is_workflow) {
  static Tally discarded;
  if (!pg::track_counters()) return discarded;
  const int level = pg::nesting_level();
  if (latest != nullptr && latest->first.first == level) {
    Series& series = latest->second.series;
    if (series.is_workflow == is_workflow && series.queue == queue && series.group == group) return series.tally;
  }

  static bool listening = false;
  if (!listening) {
    region();
    pg::listen_for_endings(settle);
    listening = true;
  }
  const std::hash<std::string_view> hash;
  const std::pair key(level, mix(mix(mix(installation_id(), hash(queue)), hash(group)), is_workflow ? 1 : 0));
  auto found = pending.find(key);
  if (found == pending.end() && !spare.empty() && spare.key() == key) {
    spare.mapped().series.tally = {};
    found = pending.insert(std::move(spare)).position;
  } else if (found == pending.end()) {
    found =
        pending.emplace(key, Pending{installation_id(), {std::string(queue), std::string(group), is_workflow}}).first;
  }
  latest = &*found;
  return found->second.series.tally;
}

std::vector<Series> read_counters() {
  const uint64_t installation = installation_id();
  std::vector<Series> all;
  for (const Set& set : shared().sets) {
    const pg::SharedRegion::Lock lock(region());
    for (const Slot& slot : set.slots) {
      if (slot.installation != installation) continue;
      all.push_back({std::string(slot.queue.view()), std::string(slot.group.view()), slot.is_workflow, slot.tally});
    }
  }
  return all;
}

}  // namespace capstan::shmem
