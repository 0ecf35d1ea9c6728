#include "queue/store/tombstones.hpp"

#include "pg/value/text.hpp"
#include "queue/store/timed_rows.hpp"
#include "schema/dependency.hpp"
#include "schema/tombstone.hpp"

namespace capstan::queue {
namespace {

namespace stone = schema::tombstone;

constexpr shmem::PlaceIndex kStonesByTimer{stone::kByTimerPlace, stone::kTimerPlace};
constexpr Duration kRetention = Duration::seconds(7 * 86400);
constexpr size_t kMaxTombstoneErrorBytes = 1024;

void keep_for_a_while(pg::Row& row, Instant now) {
  row.set(stone::kTimerPlace, Place{kTimedRowLane, {}, {now + kRetention, row.get(stone::kId)}});
}

bool has_dependents(JobId id) {
  pg::OpenTable edges(schema::dependency::table, pg::Access::read);
  return edges.find(schema::dependency::kPrimaryKey, {pg::to_value(id)}).has_value();
}

// The highest tombstone that was swept is put back, to stand for all of them.
void raise_horizon(shmem::PlacedTable& stones, pg::Row& highest) {
  if (highest.get(stone::kId) <= tombstone_horizon()) return;
  stones.scan(stone::kByHorizon, {.at_most = highest.value(stone::kId)}, [&](pg::Row& lower) {
    // If it is taken, that is by another sweep.
    std::ignore = stones.try_remove(lower);
    return true;
  });
  highest.set(stone::kIsHorizon, true);
  highest.set(stone::kTimerPlace, std::nullopt);
  highest.set(stone::kError, std::nullopt);
  highest.set(stone::kVoidFrom, std::nullopt);
  stones.insert(highest);
}

// The first that ends at this id or later.
template <class Stones>
std::optional<pg::Row> void_range_from(Stones& stones, JobId id) {
  std::optional<pg::Row> found;
  stones.scan(stone::kByVoid, {.at_least = pg::to_value(id)}, [&](pg::Row& row) {
    found = row;
    return false;
  });
  return found;
}

pg::Row row_of(const Tombstone& tombstone, Instant now) {
  pg::Row row;
  row.set(stone::kId, tombstone.lease.id);
  row.set(stone::kLeaseSecret,
          tombstone.attempt_outcome ? tombstone.lease.secret : static_cast<int64_t>(pg::random_word()));
  row.set(stone::kCancelled, tombstone.is_cancelled);
  row.set(stone::kQueue, tombstone.queue);
  row.set(stone::kConsumerGroup, tombstone.group);
  row.set(stone::kAttemptOutcome, tombstone.attempt_outcome);
  if (tombstone.error) row.set(stone::kError, pg::clip_text(*tombstone.error, kMaxTombstoneErrorBytes));
  keep_for_a_while(row, now);
  return row;
}

}  // namespace

void leave_tombstone(const Tombstone& tombstone, Instant now) {
  pg::Row row = row_of(tombstone, now);
  shmem::PlacedTable(stone::table, pg::Access::write, {&kStonesByTimer, 1}).insert(row);
}

pg::Vector<Tombstone, 1> tombstones_of(JobId id, const pg::Moment* as_of) {
  pg::Vector<Tombstone, 1> found;
  pg::OpenTable stones(stone::table, pg::Access::read);
  stones.scan(stone::kPrimaryKey, {.equal = {pg::to_value(id)}, .as_of = as_of}, [&](pg::Row& row) {
    // A void range and the mark that an upgrade leaves are of no job, and have no queue.
    if (row.get(stone::kQueue).empty()) return true;
    found.push_back({.lease = {id, row.get(stone::kLeaseSecret)},
                     .queue = row.get(stone::kQueue),
                     .group = row.get(stone::kConsumerGroup),
                     .is_cancelled = row.get(stone::kCancelled),
                     .error = row.get(stone::kError),
                     .attempt_outcome = row.get(stone::kAttemptOutcome)});
    return true;
  });
  return found;
}

void mark_void(JobId first, JobId last, Instant now) {
  shmem::PlacedTable stones(stone::table, pg::Access::write, {&kStonesByTimer, 1});
  // Ranges never overlap, so that one look-up finds an id's.
  for (JobId done = first - 1; done < last;) {
    const std::optional<pg::Row> next = void_range_from(stones, done + 1);
    const JobId end = next ? std::min(last, *next->get(stone::kVoidFrom) - 1) : last;
    if (end > done) {
      pg::Row row = row_of({.lease = {end, 0}, .queue = {}, .group = {}}, now);
      row.set(stone::kVoidFrom, done + 1);
      stones.insert(row);
    }
    done = next ? next->get(stone::kId) : last;
  }
}

bool is_void(JobId id) {
  pg::OpenTable stones(stone::table, pg::Access::read);
  const std::optional<pg::Row> next = void_range_from(stones, id);
  return next && *next->get(stone::kVoidFrom) <= id;
}

JobId tombstone_horizon() {
  JobId horizon = 0;
  const auto take = [&](pg::Row& row) {
    horizon = row.get(stone::kId);
    return false;
  };
  pg::OpenTable(stone::table, pg::Access::read).scan(stone::kByHorizon, {}, take, pg::Direction::backward);
  return horizon;
}

Swept sweep_tombstones(size_t max_rows, Instant now) {
  shmem::PlacedTable stones(stone::table, pg::Access::write, {&kStonesByTimer, 1});
  Swept swept{.next_due = now};
  std::optional<pg::Row> highest;
  {
    shmem::Cursor due(stones, {.horizon = now, .expected = max_rows});
    due.add_track(kStonesByTimer, kTimedRowLane, {});
    for (size_t changed = 0; changed < max_rows;) {
      pg::Sighting* found = due.next();
      if (found == nullptr) {
        swept.next_due = due.next_due();
        break;
      }
      pg::Row& row = found->row;
      // A dependent that is redriven must still learn that this job failed.
      const bool is_needed = has_dependents(row.get(stone::kId));
      if (is_needed) keep_for_a_while(row, now);
      if (!(is_needed ? stones.try_update(row) : stones.try_remove(row))) continue;
      if (!is_needed && (!highest || highest->get(stone::kId) < row.get(stone::kId))) highest = row;
      due.took();
      ++changed;
    }
  }
  if (highest) raise_horizon(stones, *highest);
  return swept;
}

}  // namespace capstan::queue
