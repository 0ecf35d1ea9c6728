#include "queue/enqueue/dedup.hpp"

#include "queue/store/locks.hpp"
#include "queue/store/timed_rows.hpp"
#include "schema/key_hold.hpp"

namespace capstan::queue {
namespace {

namespace hold = schema::key_hold;

// A hold's position is its end and its job's id.
constexpr shmem::PlaceIndex kHoldsByKey{hold::kPrimaryKey, hold::kPlace};
constexpr shmem::PlaceIndex kHoldsByTimer{hold::kByTimerPlace, hold::kTimerPlace};

// How many versions that were rolled back may hide the holder before the whole lane is read.
constexpr size_t kLatestVersions = 8;

bool has_fallen_due(const Entry& row, Instant now) {
  return row.has(entry::kDebounceUntil) && (row.get(entry::kRunAt) <= now || row.has(entry::kClaimedAt));
}

void sort_copies(KeyState& state) {
  std::ranges::sort(state.copies, {}, [](const Entry& row) { return row.get(entry::kConsumerGroup); });
}

// Returns false unless the first entries of these are all the copies of a holder that nobody else is changing.
bool read_latest(Entries& entries, std::span<const pg::PlacedTid> latest, size_t most_copies, Instant now,
                 KeyState& state) {
  for (const pg::PlacedTid& version : latest) {
    const pg::Sighting found = entries.table().inspect(version.tid);
    if (found.presence == pg::Presence::gone || found.presence == pg::Presence::left) continue;
    const Entry row(found.row);
    if (found.presence != pg::Presence::present || row.get(entry::kKeyPlace) != version.place ||
        has_fallen_due(row, now) || is_doomed(row, now)) {
      return false;
    }
    if (state.holder && state.copies.front().get(entry::kKeyPlace) != version.place) return false;
    state.holder = row.get(entry::kId);
    state.copies.push_back(row);
    if (state.copies.size() == most_copies) {
      sort_copies(state);
      return true;
    }
  }
  return false;
}

// Returns false if an entry moved during the read.
bool read_entries(Entries& entries, const Lane& key, Instant now, KeyState& state) {
  shmem::Cursor cursor(entries.table(), {.uncommitted = true});
  cursor.add_short_lane(kByKey, key);
  while (const pg::Sighting* found = cursor.next()) {
    const Entry row(found->row);
    if (found->presence == pg::Presence::just_left) return false;
    if (has_fallen_due(row, now)) {
      if (found->presence == pg::Presence::arriving) {
        state.arriving_due.push_back(row.get(entry::kId));
      } else {
        state.fallen_due.push_back(row);
      }
    } else if (found->presence == pg::Presence::arriving) {
      state.newcomer = found->xid;
    } else if (is_doomed(row, now)) {
      if (found->presence == pg::Presence::present) state.doomed.push_back(row);
    } else {
      // An entry that an open transaction is changing or finishing holds the key until that commits.
      if (std::exchange(state.holder, row.get(entry::kId)) != row.get(entry::kId)) state.copies.clear();
      state.copies.push_back(row);
    }
  }
  sort_copies(state);
  return true;
}

void read_holds(const Lane& key, Instant now, KeyState& state) {
  const pg::Key unexpired{.at_least = pg::to_value(Place{key, {}, Position::last_at(now).next()}),
                          .at_most = pg::to_value(Place{key, {}, Position::last()})};
  pg::OpenTable(hold::table, pg::Access::read).scan_dirty(kHoldsByKey.index, unexpired, [&](pg::Sighting& found) {
    if (found.presence == pg::Presence::arriving) {
      state.newcomer = found.xid;
    } else {
      state.holder = found.row.get(kHoldsByKey.column)->position.id;
    }
    return true;
  });
}

template <class Table>
bool is_indexed(Table& table, const pg::Index& index, const Lane& lanes) {
  pg::Vector<pg::PlacedTid, 8> first;
  table.read_places(index, PlaceKey::before(lanes), PlaceKey::after(lanes), 1, first);
  return !first.empty();
}

}  // namespace

bool may_have_entries(Entries& entries, const Lane& key) { return is_indexed(entries.table(), kByKey.index, key); }

bool may_have_holds(const Lane& keys) {
  pg::OpenTable holds(hold::table, pg::Access::read);
  return is_indexed(holds, kHoldsByKey.index, keys);
}

KeyState read_key(Entries& entries, const Lane& key, Instant now) {
  KeyState state;
  while (!read_entries(entries, key, now, state)) state = KeyState();
  if (!state.holder) read_holds(key, now, state);
  return state;
}

KeyState read_key_to_rewrite(Entries& entries, const Lane& key, size_t most_copies, Instant now) {
  pg::Vector<pg::PlacedTid, 8> latest;
  entries.table().read_places(kByKey.index, PlaceKey::before(key), PlaceKey::after(key), kLatestVersions * most_copies,
                              latest, pg::Direction::backward);
  KeyState state;
  if (!read_latest(entries, {latest.data(), latest.size()}, most_copies, now, state))
    state = read_key(entries, key, now);
  if (!latest.empty()) state.next_revision = latest.front().place.position.at + kMicrosecond;
  return state;
}

void revise_key(const Lane& key, KeyState& state) {
  for (Entry& row : state.copies) row.set(entry::kKeyPlace, Place{key, {}, {state.next_revision, row.get(entry::kId)}});
}

void release_key(Entries& entries, std::span<Entry> rows, Instant now) {
  for (Entry& row : rows) {
    row.set(entry::kKeyReleased, true);
    // It is not locked, but no longer counts as a holder even if this fails.
    std::ignore = entries.try_save(row, now);
  }
}

pg::LockName lock_of_key(const Lane& key) { return dedup_lock(mix(key.subject, key.detail)); }

void hold_key(const Lane& key, Text dedup_key, JobId id, Instant until) {
  pg::Row row;
  row.set(kHoldsByKey.column, Place{key, {}, {until, id}});
  row.set(kHoldsByTimer.column, Place{kTimedRowLane, {}, {until, id}});
  row.set(hold::kDedupKey, dedup_key);
  shmem::PlacedTable(hold::table, pg::Access::write, {&kHoldsByTimer, 1}).insert(row);
}

void drop_holds(const Lane& keys) { remove_timed_rows(hold::table, kHoldsByKey, keys); }

Swept sweep_holds(size_t max_rows, Instant now) { return sweep_timed_rows(hold::table, kHoldsByTimer, max_rows, now); }

}  // namespace capstan::queue
