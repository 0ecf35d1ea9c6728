#include "core/hints/lease_tallies.hpp"

#include <algorithm>
#include <boost/container/map.hpp>
#include <utility>

#include "core/hints/arena.hpp"

namespace capstan {
namespace {

constexpr int64_t kSecondsToComplete = 60;
constexpr size_t kListedWorthSettling = 256;
// The writer of a version that was deleted while its tally was being made, until the maker's reading says.
constexpr uint64_t kUnknownWriter = UINT64_MAX;

template <class Key, class Value>
using ArenaMap = boost::container::map<Key, Value, std::less<>, ArenaAllocator<std::pair<const Key, Value>>>;

using VersionKey = std::pair<int64_t, uint64_t>;
VersionKey key_of(const LeaseVersion& version) { return {version.id, version.address}; }

bool is_settled(const LeaseVersion& version) { return version.writer == 0 && version.deleter == 0; }

}  // namespace

struct LeaseTallies::Tally {
  Tally(Arena* arena, int64_t second)
      : worker_rows(ArenaAllocator<char>(arena)),
        listed(ArenaAllocator<char>(arena)),
        expires_at(second + kSecondsToComplete) {}

  void count(const LeaseVersion& version, int64_t change) {
    rows += change;
    if ((worker_rows[version.worker] += change) == 0) worker_rows.erase(version.worker);
  }

  void note_deletion(LeaseVersion version, uint64_t xid) {
    version.writer = is_complete ? 0 : kUnknownWriter;
    const auto [known, is_new] = listed.try_emplace(key_of(version), version);
    if (is_new && is_complete) count(version, -1);
    known->second.deleter = xid;
    // It is dead however the transaction ends. The maker of a tally may have read it, and would bring it back.
    if (known->second.writer == xid && is_complete) listed.erase(known);
  }

  int64_t rows = 0;
  ArenaMap<uint64_t, int64_t> worker_rows;
  ArenaMap<VersionKey, LeaseVersion> listed;
  uint64_t latest_xid = 0;
  int64_t expires_at;
  bool is_complete = false;
};

struct LeaseTallies::State {
  explicit State(Arena* memory) : arena(memory), tallies(ArenaAllocator<char>(memory)) {}

  OffsetPtr<Arena> arena;
  ArenaMap<LeaseScope, Tally> tallies;
};

bool apply_endings(LeaseVersion& version, std::span<const uint64_t> committed, std::span<const uint64_t> aborted) {
  using std::ranges::binary_search;
  if (binary_search(aborted, version.writer) || binary_search(committed, version.deleter)) return false;
  if (binary_search(committed, version.writer)) version.writer = 0;
  if (binary_search(aborted, version.deleter)) version.deleter = 0;
  return true;
}

void LeaseTallies::format(void* memory, size_t size) {
  constexpr size_t kArenaOffset = (sizeof(State) / Arena::Alignment + 1) * Arena::Alignment;
  new (memory) State(new (static_cast<char*>(memory) + kArenaOffset) Arena(size - kArenaOffset, 0));
}

LeaseTallies::LeaseTallies(void* formatted_memory, TallyFlags& flags, int64_t second)
    : state_(static_cast<State*>(formatted_memory)), flags_(flags), second_(second) {}

LeaseTallies::Tally* LeaseTallies::find(const LeaseScope& scope) {
  const auto found = state_->tallies.find(scope);
  return found == state_->tallies.end() ? nullptr : &found->second;
}

void LeaseTallies::erase(const LeaseScope& scope) {
  if (state_->tallies.erase(scope) != 0) flags_.add(scope, -1);
}

bool LeaseTallies::change(const LeaseScope& scope, FunctionRef<void(Tally&)> edit) {
  Tally* tally = find(scope);
  if (tally == nullptr) return false;
  try {
    edit(*tally);
    return true;
  } catch (const std::bad_alloc&) {
    erase(scope);
    return false;
  }
}

void LeaseTallies::begin(const LeaseScope& scope) {
  erase(scope);
  const auto is_half_full = [&] { return state_->arena->get_free_memory() < state_->arena->get_size() / 2; };
  for (auto next = state_->tallies.begin(); next != state_->tallies.end() && is_half_full();) {
    const auto& [other, tally] = *next++;
    if (tally.expires_at <= second_) erase(LeaseScope(other));
  }
  try {
    state_->tallies.try_emplace(scope, state_->arena.get(), second_);
    flags_.add(scope, 1);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): completing it will fail
  }
}

bool LeaseTallies::complete(const LeaseScope& scope, std::span<const LeaseVersion> found, int64_t seconds_to_live) {
  return change(scope, [&](Tally& tally) {
    for (const LeaseVersion& version : found) {
      if (const auto noted = tally.listed.find(key_of(version)); noted != tally.listed.end()) {
        if (noted->second.writer == kUnknownWriter) noted->second.writer = version.writer;
      } else if (is_settled(version)) {
        tally.count(version, 1);
      } else {
        tally.listed.emplace(key_of(version), version);
      }
    }
    // What the reading did not find was dead by then.
    for (auto next = tally.listed.begin(); next != tally.listed.end();)
      next = next->second.writer == kUnknownWriter ? tally.listed.erase(next) : std::next(next);
    tally.is_complete = true;
    tally.expires_at = second_ + seconds_to_live;
  });
}

bool LeaseTallies::note(const LeaseScope& scope, uint64_t xid, const std::optional<LeaseVersion>& deleted,
                        const std::optional<LeaseVersion>& written) {
  bool should_settle = false;
  const bool is_kept = change(scope, [&](Tally& tally) {
    should_settle = std::exchange(tally.latest_xid, xid) != xid && tally.listed.size() >= kListedWorthSettling;
    if (deleted) tally.note_deletion(*deleted, xid);
    // Whatever was listed at this address is dead, since the table has used the address again.
    if (written) tally.listed.insert_or_assign(key_of(*written), *written).first->second.writer = xid;
  });
  return is_kept && should_settle;
}

std::optional<LeaseTallies::Counts> LeaseTallies::read(const LeaseScope& scope, uint64_t worker,
                                                       FunctionRef<void(const LeaseVersion&)> visit) {
  Tally* tally = find(scope);
  if (tally == nullptr || !tally->is_complete) return std::nullopt;
  if (tally->expires_at <= second_) {
    erase(scope);
    return std::nullopt;
  }
  for (const auto& [key, version] : tally->listed) visit(version);
  const auto of_worker = tally->worker_rows.find(worker);
  return Counts{tally->rows, of_worker == tally->worker_rows.end() ? 0 : of_worker->second};
}

void LeaseTallies::settle(const LeaseScope& scope, std::span<const uint64_t> committed,
                          std::span<const uint64_t> aborted) {
  change(scope, [&](Tally& tally) {
    if (!tally.is_complete) return;
    for (auto next = tally.listed.begin(); next != tally.listed.end();) {
      LeaseVersion& version = next->second;
      const bool is_live = apply_endings(version, committed, aborted);
      if (is_live && is_settled(version)) tally.count(version, 1);
      next = is_live && !is_settled(version) ? std::next(next) : tally.listed.erase(next);
    }
  });
}

void LeaseTallies::forget(uint64_t storage, std::optional<uint64_t> queue_group) {
  const LeaseScope last{storage, queue_group.value_or(UINT64_MAX), UINT64_MAX};
  auto next = state_->tallies.lower_bound(LeaseScope{storage, queue_group.value_or(0), 0});
  while (next != state_->tallies.end() && next->first <= last) erase(LeaseScope((next++)->first));
}

}  // namespace capstan
