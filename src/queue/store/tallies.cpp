#include "queue/store/tallies.hpp"

#include <algorithm>
#include <ctime>

#include "pg/call/call.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/process/shared_memory.hpp"
#include "pg/process/xid_status.hpp"

namespace capstan::queue {
namespace {

constexpr size_t kHintMemoryPerTallyMemory = 4;
constexpr size_t kPlacesPerChunk = 256;
// After failing to make a tally, a session waits this many times as long as that took.
constexpr int64_t kRestPerFailure = 20;
// A tally lasts a thousand times as long as it took to make, and at least this long.
constexpr int64_t kLeastSecondsToLive = 60;
constexpr int64_t kMicrosPerSecondToLive = 1000;

TallyFlags& flags() {
  static const pg::SharedRegion region("pg_capstan tally flags", sizeof(TallyFlags),
                                       [](void* memory, size_t /*size*/) { new (memory) TallyFlags(); });
  return *static_cast<TallyFlags*>(region.memory());
}

// The memory is set aside only once some queue needs it.
void with_tallies(FunctionRef<void(LeaseTallies&)> body) {
  static const pg::SharedRegion region("pg_capstan tallies", pg::hint_memory() / kHintMemoryPerTallyMemory,
                                       LeaseTallies::format);
  LeaseTallies tallies(region.memory(), flags(), std::time(nullptr));
  const pg::SharedRegion::Lock lock(region);
  body(tallies);
}

LeaseVersion version_of(const Entry& row) {
  const uint64_t address = static_cast<uint64_t>(row.tid().block) << 16U | row.tid().offset;
  return {row.get(entry::kId), address, deadline_of(row), hash_of(row.get(entry::kWorker))};
}

struct Change {
  LeaseScope scope;
  std::optional<LeaseVersion> deleted = std::nullopt;
  std::optional<LeaseVersion> written = std::nullopt;
  bool should_settle = false;
};

// A lease counts in its queue group and in its partition.
void add_change(pg::Vector<Change, 4>& changes, const LeaseScope& whole, const Entry& row,
                std::optional<LeaseVersion> Change::*side) {
  const LeaseVersion version = version_of(row);
  for (const uint64_t partition : {uint64_t{0}, hash_of(row.get(entry::kPartitionKey))}) {
    const LeaseScope scope{whole.storage, whole.queue_group, partition};
    const auto known = std::ranges::find(changes, scope, &Change::scope);
    // GCC would assign to a copy if this were one expression.
    Change& change = known != changes.end() ? *known : changes.emplace_back(Change{scope});
    change.*side = version;
  }
}

std::optional<LeaseScope> flagged_scope_of(uint64_t storage, const Place& place) {
  if (place.lane != kLeaseLane) return std::nullopt;
  const LeaseScope scope{storage, word_of(queue_group_of(place))};
  return flags().may_have_tally(scope) ? std::optional(scope) : std::nullopt;
}

struct Endings {
  pg::Vector<uint64_t, 8> committed;
  pg::Vector<uint64_t, 8> aborted;
  pg::Vector<uint64_t, 8> own;
};

// Nothing if one of the transactions is so old that the server has forgotten it.
std::optional<Endings> endings_of(const pg::Vector<LeaseVersion, 8>& versions) {
  pg::Vector<uint64_t, 16> xids;
  for (const LeaseVersion& version : versions) {
    for (const uint64_t xid : {version.writer, version.deleter}) {
      if (xid != 0 && (xids.empty() || xids.back() != xid)) xids.push_back(xid);
    }
  }
  std::ranges::sort(xids);
  xids.erase(std::unique(xids.begin(), xids.end()), xids.end());

  Endings endings;
  for (const uint64_t xid : xids) {
    const pg::XidStatus status = pg::status_of(xid);
    if (status == pg::XidStatus::forgotten) return std::nullopt;
    if (status == pg::XidStatus::committed) endings.committed.push_back(xid);
    if (status == pg::XidStatus::aborted) endings.aborted.push_back(xid);
    if (status == pg::XidStatus::running && pg::is_own(xid)) endings.own.push_back(xid);
  }
  return endings;
}

pg::Vector<LeaseVersion> read_versions(const LeaseScope& scope) {
  const QueueGroup queue_group{scope.queue_group};
  const bool is_whole = scope.partition == 0;
  const shmem::PlaceIndex& index = is_whole ? kByPlace : kByLine;
  const Lane lane = is_whole ? kLeaseLane : line_lane(queue_group, scope.partition);
  const Track track = is_whole ? track_of(queue_group) : Track{};
  const Place last{lane, track, is_whole ? Position::last() : Position::last_at(kStageLeased)};

  // Hints would hide what this transaction has deleted, which others must still count.
  pg::OpenTable table(entry::table, pg::Access::read);
  pg::Vector<LeaseVersion> versions;
  for (Place first{lane, track, Position::first()};;) {
    pg::check_interrupts();
    const pg::Scratch scratch;
    pg::Vector<pg::PlacedTid, 8> chunk;
    const bool reached_end = table.read_places(index.index, first.encode(), last.encode(), kPlacesPerChunk, chunk);
    for (const pg::PlacedTid& placed : chunk) {
      table.each_version(placed.tid, [&](const pg::Row& row, pg::Xid writer, pg::Xid deleter) {
        if (row.get(index.column) != placed.place) return;
        LeaseVersion& version = versions.emplace_back(version_of(Entry(row)));
        version.writer = writer;
        version.deleter = deleter;
      });
    }
    if (reached_end) return versions;
    first.position = chunk.back().place.position.next();
  }
}

}  // namespace

void note_in_tallies(uint64_t storage, const std::optional<FormerRow>& deleted, const Entry* written) {
  if (!flags().any()) return;
  pg::Vector<Change, 4> changes;
  if (const auto scope = deleted ? flagged_scope_of(storage, deleted->place) : std::nullopt) {
    Entry former(pg::OpenTable(entry::table, pg::Access::read).version_at(deleted->tid));
    add_change(changes, *scope, former, &Change::deleted);
    former.discard();
  }
  if (const auto scope = written != nullptr ? flagged_scope_of(storage, *written->get(entry::kPlace)) : std::nullopt)
    add_change(changes, *scope, *written, &Change::written);
  if (changes.empty()) return;

  const pg::Xid xid = pg::own_xid();
  with_tallies([&](LeaseTallies& tallies) {
    for (Change& change : changes)
      change.should_settle = tallies.note(change.scope, xid, change.deleted, change.written);
  });
  // Otherwise heartbeats would fill the memory while nobody claims.
  for (const Change& change : changes) {
    if (change.should_settle) read_tally(change.scope, std::nullopt);
  }
}

std::optional<TallyReading> read_tally(const LeaseScope& scope, std::optional<Text> worker) {
  if (!flags().may_have_tally(scope)) return std::nullopt;
  const uint64_t worker_hash = hash_of(worker);
  TallyReading reading;
  std::optional<LeaseTallies::Counts> counts;
  with_tallies([&](LeaseTallies& tallies) {
    counts = tallies.read(scope, worker_hash, [&](const LeaseVersion& version) { reading.listed.push_back(version); });
  });
  if (!counts) return std::nullopt;
  const std::optional<Endings> endings = endings_of(reading.listed);
  if (!endings) {
    forget_tallies(scope.storage, QueueGroup{scope.queue_group});
    return std::nullopt;
  }

  const std::span committed(endings->committed.data(), endings->committed.size());
  const std::span aborted(endings->aborted.data(), endings->aborted.size());
  if (!committed.empty() || !aborted.empty())
    with_tallies([&](LeaseTallies& tallies) { tallies.settle(scope, committed, aborted); });
  reading.counts = *counts;
  for (LeaseVersion& version : reading.listed) {
    const bool is_live = apply_endings(version, committed, aborted);
    reading.is_settled &= !is_live || (version.writer == 0 && version.deleter == 0);
    if (!is_live || std::ranges::binary_search(endings->own, version.deleter))
      version.deadline = Instant::minus_infinity();
  }
  return reading;
}

void make_tally(const LeaseScope& scope) {
  static Instant rest_until = Instant::minus_infinity();
  const Instant start = pg::real_now();
  if (start < rest_until) return;

  const pg::Scratch scratch;
  with_tallies([&](LeaseTallies& tallies) { tallies.begin(scope); });
  const pg::Vector<LeaseVersion> versions = read_versions(scope);
  const int64_t micros = (pg::real_now() - start).micros;
  const int64_t seconds_to_live = std::max(kLeastSecondsToLive, micros / kMicrosPerSecondToLive);
  bool fits = false;
  with_tallies([&](LeaseTallies& tallies) {
    fits = tallies.complete(scope, {versions.data(), versions.size()}, seconds_to_live);
  });
  if (!fits) rest_until = start + Duration{micros * kRestPerFailure};
}

void forget_tallies(uint64_t storage, QueueGroup queue_group) {
  if (flags().may_have_tally({storage, word_of(queue_group)}))
    with_tallies([&](LeaseTallies& tallies) { tallies.forget(storage, word_of(queue_group)); });
}

// The trigger for entries that the library did not write.
CAPSTAN_ENTRY_POINT(note_outside_lease, pg::Frame::passive) {
  const uint64_t storage = pg::storage_id_of(call.trigger_table());
  if (flags().any()) with_tallies([&](LeaseTallies& tallies) { tallies.forget(storage); });
}

}  // namespace capstan::queue
