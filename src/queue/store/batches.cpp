#include "queue/store/batches.hpp"

#include <algorithm>
#include <array>

#include "access/reach.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/notes.hpp"
#include "shmem/hints/cursor.hpp"

namespace capstan::queue {
namespace {

// A worker may ack its job first and add others after, in one transaction. Nobody else has seen it end by then.
struct Success {
  int64_t batch_id = 0;
  pg::Xid xid = 0;
};
std::array<Success, 128> latest_successes;
size_t successes_seen = 0;

bool has_running_member(Entries& entries, int64_t batch_id) {
  const auto is_own = [&](const Success& success) { return success.batch_id == batch_id && pg::is_own(success.xid); };
  if (std::ranges::any_of(latest_successes, is_own)) return true;

  const Instant now = pg::now();
  shmem::Cursor leases(entries.table(), {.uncommitted = true, .expected = 16});
  leases.add_lane(kByPlace, kLeaseLane);
  while (pg::Sighting* found = leases.next()) {
    if (found->row.get(entry::kBatchId) == batch_id && is_leased(Entry(found->row), now) &&
        access::reaches(found->row.get(entry::kQueue)))
      return true;
    found->row.discard();
  }
  return false;
}

std::optional<pg::Row> hold_batch(Text name) {
  pg::lock_until_end(batch_lock(name), pg::Sharing::shared);
  return pg::OpenTable(batch::table, pg::Access::read).find(batch::kPrimaryKey, {pg::to_value(name)});
}

void insert_change(const BatchChange& change) {
  pg::Row row;
  row.set(batch_change::kBatchId, change.batch_id);
  row.set(batch_change::kTotal, change.total);
  row.set(batch_change::kSucceeded, change.succeeded);
  row.set(batch_change::kFailed, change.failed);
  row.set(batch_change::kCancelled, change.cancelled);
  row.set(batch_change::kPlace, note_place(pg::real_now()));
  shmem::PlacedTable(batch_change::table, pg::Access::write, {&kBatchChanges, 1}).insert(row);
}

}  // namespace

void write_batch_change(const BatchChange& change) {
  insert_change(change);
  if (change.succeeded > 0)
    latest_successes[successes_seen++ % latest_successes.size()] = {change.batch_id, pg::own_xid()};
  shmem::wake_at_commit(kNotesKey);
}

void revisit_batch(int64_t batch_id) { insert_change({batch_id}); }

int64_t join_batch(Entries& entries, Text name) {
  const std::optional<pg::Row> row = hold_batch(name);
  // Whoever runs one of its jobs may add more.
  if (!row || !(is_batch_in_reach(*row) || has_running_member(entries, row->get(batch::kBatchId))))
    throw_no_such_batch(name);
  const auto refuse = [&](Text why, const char* detail = "") {
    throw Error(sqlstate::kWrongState, concat("batch ", pg::quoted(name), " ", why), detail);
  };
  if (row->has(batch::kCancelledAt)) refuse("was cancelled");
  if (row->has(batch::kFinishedAt)) refuse("has finished");
  if (row->has(batch::kSealedAt) && !has_running_member(entries, row->get(batch::kBatchId)))
    refuse("is sealed", "Jobs can be added to a sealed batch only while one of its jobs is running.");
  return row->get(batch::kBatchId);
}

bool rejoin_batch(const Entry& dead) {
  const std::optional<pg::Row> row = hold_batch(dead.get(entry::kBatch).value());
  return row && row->get(batch::kBatchId) == dead.get(entry::kBatchId) && !row->has(batch::kFinishedAt) &&
         !row->has(batch::kCancelledAt);
}

bool is_batch_in_reach(const pg::Row& row) {
  return access::reach().is_all() || std::ranges::all_of(row.get(batch::kReach), access::reaches);
}

void throw_no_such_batch(Text name) {
  throw Error(sqlstate::kNotFound, concat("batch ", pg::quoted(name), " does not exist"), {},
              "Create it with capstan.batch_create.");
}

}  // namespace capstan::queue
