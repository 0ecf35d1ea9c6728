#include "shmem/stats/totals.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "core/place.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/process/shared_memory.hpp"

namespace capstan::shmem {
namespace {

// A key lives in one of the slots of its set.
constexpr size_t kSets = 128;
constexpr size_t kSlotsPerSet = 16;

struct Name {
  uint8_t size;
  std::array<char, 255> bytes;

  void assign(std::string_view text) { size = static_cast<uint8_t>(text.copy(bytes.data(), bytes.size())); }
  [[nodiscard]] std::string_view view() const { return {bytes.data(), size}; }
};

struct SeriesSlot {
  uint64_t installation;
  uint64_t last_used;
  Totals totals;
  bool is_workflow;
  bool has_other_names;
  Name queue;
  Name group;
  Activity other_names;
};

// In use from when something is counted until that is taken.
struct NameSlot {
  uint64_t series_key;
  uint64_t last_used;
  Activity activity;
  Name name;
};

template <class Slot>
struct Set {
  Slot* find(uint64_t key) {
    const size_t way = std::ranges::find(keys, key) - keys.begin();
    return way == kSlotsPerSet ? nullptr : &slots[way];
  }

  // The slot that has been idle longest, still with what it held.
  Slot& take_over(uint64_t key) {
    const size_t way = std::ranges::min_element(slots, {}, &Slot::last_used) - slots.begin();
    keys[way] = key;
    return slots[way];
  }

  std::array<uint64_t, kSlotsPerSet> keys;
  std::array<Slot, kSlotsPerSet> slots;
};

struct Shared {
  uint64_t clock;
  std::array<Set<SeriesSlot>, kSets> series;
  std::array<Set<NameSlot>, kSets> names;

  SeriesSlot* find_series(uint64_t key) { return series[key % kSets].find(key); }
};

pg::SharedRegion& region() {
  static pg::SharedRegion counters("pg_capstan counters", sizeof(Shared), [](void* /*memory*/, size_t /*size*/) {});
  return counters;
}

Shared& shared() { return *static_cast<Shared*>(region().memory()); }

SeriesSlot& series_slot_of(Shared& all, const TallyOwner& owner) {
  if (SeriesSlot* found = all.find_series(owner.series_key)) return *found;
  SeriesSlot& slot = all.series[owner.series_key % kSets].take_over(owner.series_key) = {};
  slot.installation = owner.installation;
  slot.is_workflow = owner.is_workflow;
  slot.queue.assign(owner.queue);
  slot.group.assign(owner.group);
  return slot;
}

Activity& other_names_of(SeriesSlot& series) {
  series.has_other_names = true;
  return series.other_names;
}

Activity& activity_of(Shared& all, const TallyOwner& owner, SeriesSlot& series) {
  if (!owner.name) return other_names_of(series);
  Set<NameSlot>& set = all.names[owner.name_key % kSets];
  NameSlot* slot = set.find(owner.name_key);
  if (slot == nullptr) {
    slot = &set.take_over(owner.name_key);
    if (SeriesSlot* loser = slot->last_used == 0 ? nullptr : all.find_series(slot->series_key))
      other_names_of(*loser) += slot->activity;
    *slot = {};
    slot->series_key = owner.series_key;
    slot->name.assign(*owner.name);
  }
  slot->last_used = all.clock;
  return slot->activity;
}

void add(const Observations& observed, Histogram& total, Timings& recent) {
  if (observed.used == 0) return;
  for (uint64_t used = observed.used; used != 0; used &= used - 1) {
    const auto bucket = static_cast<size_t>(std::countr_zero(used));
    const auto& bounds = Histogram::kBounds;
    total.buckets[std::ranges::lower_bound(bounds, timing_bound_of(bucket)) - bounds.begin()] +=
        observed.buckets[bucket];
    recent[bucket] += observed.buckets[bucket];
  }
  total.seconds += observed.seconds;
}

}  // namespace

Activity& Activity::operator+=(const Activity& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
  std::ranges::transform(waiting, other.waiting, waiting.begin(), std::plus());
  std::ranges::transform(running, other.running, running.begin(), std::plus());
  return *this;
}

uint64_t installation_id() {
  return static_cast<uint64_t>(pg::installation().database) << 32U | pg::installation().extension;
}

uint64_t TallyOwner::series_key_of(std::string_view queue, std::string_view group, bool is_workflow) {
  const std::hash<std::string_view> hash;
  return mix(mix(mix(installation_id(), hash(queue)), hash(group)), is_workflow ? 1 : 0);
}

uint64_t TallyOwner::name_key_of(uint64_t series_key, std::optional<std::string_view> name) {
  return mix(series_key, name ? std::hash<std::string_view>()(*name) : 0);
}

TallyOwner::TallyOwner(std::string_view queue_name, std::string_view group_name, bool of_workflows,
                       std::optional<std::string_view> job_name)
    : installation(installation_id()),
      series_key(series_key_of(queue_name, group_name, of_workflows)),
      name_key(name_key_of(series_key, job_name)),
      queue(queue_name),
      group(group_name),
      is_workflow(of_workflows),
      name(job_name) {
  region();
}

void publish(const TallyOwner& owner, const Tally& tally) {
  const pg::SharedRegion::Lock lock(region());
  Shared& all = shared();
  SeriesSlot& series = series_slot_of(all, owner);
  series.last_used = ++all.clock;
  Activity& recent = activity_of(all, owner, series);
  for (size_t i = 0; i < kCounters; ++i) {
    // The totals are shared between processors, and a line that is not written need not move.
    if (tally.counts[i] == 0) continue;
    series.totals.counts[i] += tally.counts[i];
    recent.counts[i] += tally.counts[i];
  }
  add(tally.waiting, series.totals.waiting, recent.waiting);
  add(tally.running, series.totals.running, recent.running);
}

std::vector<Series> read_counters() {
  const uint64_t installation = installation_id();
  std::vector<Series> all;
  for (const Set<SeriesSlot>& set : shared().series) {
    const pg::SharedRegion::Lock lock(region());
    for (const SeriesSlot& slot : set.slots) {
      if (slot.installation != installation) continue;
      all.push_back({std::string(slot.queue.view()), std::string(slot.group.view()), slot.is_workflow, slot.totals});
    }
  }
  return all;
}

std::vector<RecentActivity> take_recent_activity() {
  const uint64_t installation = installation_id();
  Shared& all = shared();
  std::vector<RecentActivity> taken;
  for (size_t number = 0; number < kSets; ++number) {
    const pg::SharedRegion::Lock lock(region());
    Set<NameSlot>& names = all.names[number];
    for (size_t way = 0; way < kSlotsPerSet; ++way) {
      NameSlot& slot = names.slots[way];
      const SeriesSlot* series = slot.last_used == 0 ? nullptr : all.find_series(slot.series_key);
      if (series == nullptr || series->installation != installation) continue;
      taken.push_back(
          {std::string(series->queue.view()), series->is_workflow, std::string(slot.name.view()), slot.activity});
      names.keys[way] = slot.last_used = 0;
    }
    for (SeriesSlot& series : all.series[number].slots) {
      if (series.installation != installation || !std::exchange(series.has_other_names, false)) continue;
      taken.push_back(
          {std::string(series.queue.view()), series.is_workflow, std::nullopt, std::exchange(series.other_names, {})});
    }
  }
  return taken;
}

}  // namespace capstan::shmem
