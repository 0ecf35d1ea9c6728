#include "queue/store/entries.hpp"

#include "access/reach.hpp"
#include "queue/store/ids.hpp"
#include "queue/store/kind.hpp"
#include "queue/store/settings.hpp"
#include "queue/store/tallies.hpp"
#include "queue/store/wait_keys.hpp"

namespace capstan::queue {
namespace {

using namespace entry;  // NOLINT(google-build-using-namespace)

// Where this session last wrote each leased entry. A worker mostly finishes a job on the connection that claimed it.
struct Whereabouts {
  Lease lease;
  pg::Tid tid;
};
Whereabouts& whereabouts_of(Lease lease) {
  static std::array<Whereabouts, 2048> recent;
  return recent[static_cast<uint64_t>(lease.id) % recent.size()];
}

std::optional<Entry> if_in_reach(const Entry& row) {
  if (!access::reaches(row.get(kQueue))) return std::nullopt;
  return row;
}

// The wait keys of those who could claim the entry at this place.
void each_wait_key(const Entry& row, const Place& place, FunctionRef<void(shmem::WaitKey)> visit) {
  const QueueGroup queue_group = queue_group_of(place);
  if (!policy_of(row).is_versioned) return visit(wait_key_of(queue_group, kind_of(row)));
  const bool is_leased = place.lane == kLeaseLane;
  const uint64_t version = is_leased ? hash_of(row.get(kAppVersion)) : place.lane.detail;
  visit(versioned_wait_key(queue_group, version, is_leased ? hash_of(row.get(kApp)) : place.track.owner));
  visit(versioned_wait_key(queue_group, version, kAnyApp));
}

}  // namespace

shmem::Tally& tally_of(const Entry& row) {
  return shmem::tally(row.get(kQueue), row.get(kConsumerGroup), policy_of(row).has_own_record,
                      row.get(kName).value_or(""));
}

void expect_locked(bool changed) {
  if (!changed) throw Error(sqlstate::kInternal, "a locked queue entry could not be changed");
}

Entries::Entries(pg::Access access) : table_(entry::table, access, kEntryIndexes) {}

void Entries::scan(const pg::Index& index, const pg::Key& key, FunctionRef<bool(Entry&)> visit,
                   pg::Direction direction) {
  const auto visit_row = [&](pg::Row& found) {
    Entry row(found);
    return visit(row);
  };
  table_.scan(index, key, visit_row, direction);
}

void Entries::each_copy(JobId id, FunctionRef<void(Entry&)> visit) {
  // The visitor may wait for a lock, which it should not do in the middle of an index scan.
  pg::Vector<Entry, 1> copies;
  scan(kPrimaryKey, {.equal = {pg::to_value(id)}}, [&](Entry& row) {
    copies.push_back(row);
    return true;
  });
  for (Entry& row : copies) visit(row);
}

std::optional<Entry> Entries::find(JobId id, Text group) {
  return std::optional<Entry>(table_.find(kPrimaryKey, {pg::to_value(id), pg::to_value(group)}));
}

std::optional<Entry> Entries::find(Lease lease) {
  if (const Whereabouts last = whereabouts_of(lease);
      last.lease == lease && last.tid.offset != 0 && table_.contains(last.tid)) {
    const pg::Sighting there = table_.inspect(last.tid);
    const Entry row(there.row);
    if (there.presence == pg::Presence::present && row.has(kLeaseSecret) && lease_of(row) == lease)
      return if_in_reach(row);
  }
  std::optional<Entry> found;
  const auto match = [&](Entry& row) {
    if (row.get(kLeaseSecret) == lease.secret) found = row;
    return !found;
  };
  // Newer versions tend to lie later in the table, and so later in the index.
  scan(kPrimaryKey, {.equal = {pg::to_value(lease.id)}}, match, pg::Direction::backward);
  return found ? if_in_reach(*found) : std::nullopt;
}

void Entries::add(std::span<Entry> rows, Instant now) {
  for (Entry& row : rows) assign_places(row);
  if (rows.size() == 1) {
    table_.insert(rows.front());
  } else {
    pg::Vector<pg::Row*> addresses;
    addresses.reserve(rows.size());
    for (Entry& row : rows) addresses.push_back(&row);
    table_.insert({addresses.data(), addresses.size()});
  }
  for (const Entry& row : rows) {
    if (state_of(row) == State::processing) note_in_tallies(table_.storage_id(), std::nullopt, &row);
    announce_arrival(row, now);
  }
}

// Whoever changes an entry's own record locks the entry FOR KEY SHARE, which a plain update would not keep out.
bool Entries::try_exclude_sharers(Entry& row) {
  if (!policy_of(row).has_own_record) return true;
  Entry newest = row;
  return table_.lock(newest, pg::RowLock::exclusive, pg::Wait::skip) == pg::Locked::yes && newest.tid() == row.tid();
}

bool Entries::try_save(Entry& row, Instant now) {
  if (!try_exclude_sharers(row)) return false;
  const Place place = *row.get(kPlace);
  const Blockable blockable = blockable_by(row);
  const FormerRow former{place, row.tid()};
  assign_places(row);
  if (!table_.try_update(row)) return false;
  note_in_tallies(table_.storage_id(), former, &row);
  announce_departure(row, place, blockable, state_of(row) == State::processing);
  announce_arrival(row, now);
  return true;
}

bool Entries::try_remove(Entry& row) {
  account_for_ids();
  if (!table_.try_remove(row)) return false;
  const Place place = *row.get(kPlace);
  note_in_tallies(table_.storage_id(), FormerRow{place, row.tid()}, nullptr);
  announce_departure(row, place, blockable_by(row), false);
  return true;
}

void Entries::save(Entry& locked, Instant now) { expect_locked(try_save(locked, now)); }

void Entries::save_renewal(Entry& locked, Instant now) {
  const FormerRow former{*locked.get(kPlace), locked.tid()};
  assign_places(locked);
  table_.update(locked);
  note_in_tallies(table_.storage_id(), former, &locked);
  announce_arrival(locked, now);
}

bool Entries::is_limited(QueueGroup queue_group, const Entry& row) {
  if (!latest_limits_ || latest_limits_->first != queue_group)
    latest_limits_ = {queue_group, settings_of(row.get(kQueue))->is_limited()};
  return latest_limits_->second;
}

void Entries::announce_departure(const Entry& row, const Place& place, const Blockable& blockable, bool stays_leased) {
  const QueueGroup queue_group = queue_group_of(place);
  const bool in_line = !blockable.empty();
  if (!in_line && (place.lane == dead_lane(queue_group) || place.lane == done_lane(queue_group))) return;
  each_wait_key(row, place, [](shmem::WaitKey wait_key) { shmem::wake_at_rollback(wait_key); });
  for (const auto& [subject, partition] : blockable) table_.note_change(subject, partition);

  const bool counted_or_blocked = stays_leased || place.lane == kLeaseLane || in_line;
  if (!counted_or_blocked || !is_limited(queue_group, row)) return;
  for (const Kind kind : kAllKinds) {
    if (stays_leased) {
      shmem::wake_at_rollback(wait_key_of(queue_group, kind));
    } else {
      shmem::wake_at_commit(wait_key_of(queue_group, kind), 1);
    }
  }
}

void Entries::announce_arrival(const Entry& row, Instant now) {
  if (!is_live(row)) return;
  const Place place = *row.get(kPlace);
  for (const auto& [subject, partition] : blockable_by(row)) table_.note_change(subject, partition);

  if (place.lane == kLeaseLane) whereabouts_of(lease_of(row)) = {lease_of(row), row.tid()};

  const Instant due = place.lane == kLeaseLane ? place.position.at + kMicrosecond : place.position.at;
  if (due == Instant::infinity()) return;
  each_wait_key(row, place, [&](shmem::WaitKey wait_key) {
    if (due <= now) {
      shmem::wake_at_commit(wait_key, 1);
    } else {
      shmem::set_alarm_at_commit(wait_key, due - now);
    }
  });
}

}  // namespace capstan::queue
