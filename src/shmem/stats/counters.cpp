#include "shmem/stats/counters.hpp"

#include <bit>
#include <map>
#include <utility>

#include "pg/catalog/settings.hpp"
#include "pg/process/transaction.hpp"
#include "shmem/stats/totals.hpp"

namespace capstan::shmem {
namespace {

static_assert(kTimingBuckets <= 64, "Observations::used has a bit for each");

// A transaction with more tallies than this no longer tells new names apart.
constexpr size_t kMaxNamedTallies = 1000;

struct Pending {
  TallyOwner owner;
  Tally tally = {};
};

// By nesting level, then by the name's key.
using PendingMap = std::map<std::pair<int, uint64_t>, Pending>;
PendingMap pending;
// Most transactions count one series, and the same as the one before, so a lone one stays in the map with zeros.
PendingMap::value_type* latest = nullptr;
bool has_counted = false;

void add(Observations& total, const Observations& more) {
  total.used |= more.used;
  total.seconds += more.seconds;
  for (uint64_t used = more.used; used != 0; used &= used - 1)
    total.buckets[std::countr_zero(used)] += more.buckets[std::countr_zero(used)];
}

void add(Tally& total, const Tally& more) {
  for (size_t i = 0; i < kCounters; ++i) total.counts[i] += more.counts[i];
  add(total.waiting, more.waiting);
  add(total.running, more.running);
}

void clear(Observations& observed) {
  for (; observed.used != 0; observed.used &= observed.used - 1) observed.buckets[std::countr_zero(observed.used)] = 0;
  observed.seconds = 0;
}

void settle_subtransaction(pg::Ending ending) {
  const int level = pg::nesting_level();
  while (!pending.empty() && pending.rbegin()->first.first >= level) {
    latest = nullptr;
    PendingMap::node_type node = pending.extract(std::prev(pending.end()));
    if (ending == pg::Ending::subabort) continue;
    node.key().first = level - 1;
    const auto parent = pending.insert(std::move(node));
    if (!parent.inserted) add(parent.position->second.tally, parent.node.mapped().tally);
  }
}

void settle(pg::Ending ending) noexcept {
  if (ending == pg::Ending::subcommit || ending == pg::Ending::subabort) return settle_subtransaction(ending);
  if (!std::exchange(has_counted, false)) return;
  if (pending.size() == 1 && latest != nullptr) {
    Tally& counted = latest->second.tally;
    if (ending == pg::Ending::commit) publish(latest->second.owner, counted);
    counted.counts = {};
    clear(counted.waiting);
    clear(counted.running);
    return;
  }
  for (const auto& [key, counted] : pending) {
    if (ending == pg::Ending::commit) publish(counted.owner, counted.tally);
  }
  pending.clear();
  latest = nullptr;
}

}  // namespace

void Observations::observe(Duration duration) {
  const size_t bucket = timing_bucket_of(duration);
  ++buckets[bucket];
  used |= uint64_t{1} << bucket;
  // A job that was due at -infinity must not swamp the sum.
  if (duration > Duration{} && duration < Duration::forever()) seconds += static_cast<double>(duration.micros) / 1e6;
}

Tally& tally(std::string_view queue, std::string_view group, bool is_workflow, std::string_view name) {
  static Tally discarded;
  if (!pg::track_counters()) return discarded;
  const int level = pg::nesting_level();
  const bool is_first = !std::exchange(has_counted, true);
  if (latest != nullptr && latest->first.first == level) {
    const TallyOwner& owner = latest->second.owner;
    if (owner.installation == installation_id() && owner.is_workflow == is_workflow && owner.queue == queue &&
        owner.group == group && owner.name == name)
      return latest->second.tally;
  }
  latest = nullptr;
  if (is_first) pending.clear();

  static bool listening = false;
  if (!listening) {
    pg::listen_for_endings(settle);
    listening = true;
  }
  const uint64_t series_key = TallyOwner::series_key_of(queue, group, is_workflow);
  const auto key_of = [&](std::optional<std::string_view> known) {
    return std::pair(level, TallyOwner::name_key_of(series_key, known));
  };
  std::optional<std::string_view> known = name;
  auto found = pending.find(key_of(known));
  if (found == pending.end() && pending.size() >= kMaxNamedTallies) {
    known.reset();
    found = pending.find(key_of(known));
  }
  if (found == pending.end()) found = pending.emplace(key_of(known), Pending{{queue, group, is_workflow, known}}).first;
  latest = &*found;
  return found->second.tally;
}

}  // namespace capstan::shmem
