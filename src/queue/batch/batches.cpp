#include "queue/batch/batches.hpp"

#include <boost/container/map.hpp>

#include "access/reach.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/admin/manage.hpp"
#include "queue/batch/finishing.hpp"
#include "queue/store/exit.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/notes.hpp"
#include "queue/store/timed_rows.hpp"

namespace capstan::queue {
namespace {

pg::Row find_batch(Batches& batches, Text name) {
  const std::optional<pg::Row> row = batches.table().find(batch::kPrimaryKey, {pg::to_value(name)});
  if (!row || !is_batch_in_reach(*row)) throw_no_such_batch(name);
  return *row;
}

pg::Row lock_batch(Batches& batches, Text name) {
  pg::Row row = find_batch(batches, name);
  if (batches.table().lock(row, pg::RowLock::exclusive, pg::Wait::block) != pg::Locked::yes) throw_no_such_batch(name);
  // Until then, sweeps pass over its changes.
  shmem::wake_at_commit(kNotesKey);
  return row;
}

// Returns the open transaction that decides whether the name is free, or else zero once the row is in.
pg::Xid try_insert(Batches& batches, pg::Row& row) {
  const Text name = row.get(batch::kBatch);
  const pg::BriefLock lock(batch_name_lock(name));
  pg::Xid other = 0;
  batches.table().scan_dirty(batch::kPrimaryKey, {.equal = {pg::to_value(name)}}, [&](pg::Sighting& found) {
    if (found.presence == pg::Presence::arriving) other = found.xid;
    return true;
  });
  if (const std::optional<pg::Row> existing = batches.table().find(batch::kPrimaryKey, {pg::to_value(name)})) {
    if (!is_batch_in_reach(*existing)) access::throw_out_of_reach();
    throw Error(sqlstate::kInUse, concat("batch ", pg::quoted(name), " already exists"));
  }
  if (other == 0) batches.table().insert(row);
  return other;
}

}  // namespace

void create_batch(const NewBatch& request) {
  pg::Row row;
  row.set(batch::kBatchId, static_cast<int64_t>(pg::random_word()));
  row.set(batch::kBatch, request.name);
  row.set(batch::kCreatedAt, pg::now());
  for (const pg::Column<int64_t> count : {batch::kTotal, batch::kSucceeded, batch::kFailed, batch::kCancelled})
    row.set(count, 0);
  row.set(batch::kRetention, request.retention);
  row.set(batch::kReach, access::reach().patterns());
  row.set(batch::kFinishQueue, request.finish_queue);
  row.set(batch::kFinishName, request.finish_name);
  row.set(batch::kFinishPayload, request.finish_payload);
  Batches batches;
  while (const pg::Xid other = try_insert(batches, row)) pg::wait_for(other);
}

bool seal_batch(Text name) {
  Batches batches;
  if (find_batch(batches, name).has(batch::kSealedAt)) return false;
  pg::Row row = lock_batch(batches, name);
  if (row.has(batch::kSealedAt)) return false;
  row.set(batch::kSealedAt, pg::now());
  batches.settle(row);
  return true;
}

size_t cancel_batch(Text name) {
  Batches batches;
  pg::Row row = lock_batch(batches, name);
  if (row.has(batch::kFinishedAt)) return 0;
  const Instant now = pg::now();
  row.set(batch::kSealedAt, row.get(batch::kSealedAt).value_or(now));
  row.set(batch::kCancelledAt, row.get(batch::kCancelledAt).value_or(now));

  size_t cancelled = 0;
  {
    Entries entries(pg::Access::write);
    pg::Vector<JobId> ids = live_members(entries, row);
    const auto is_wanted = [&](const Entry& member) {
      return is_live(member) && member.get(entry::kBatchId) == row.get(batch::kBatchId);
    };
    each_locked_copy(entries, ids, is_wanted, [&](Entry& member) {
      expect_locked(try_settle(entries, member, Outcome::cancelled, Remains::nothing, pg::now()));
      ++cancelled;
    });
  }
  batches.settle(row);
  return cancelled;
}

bool delete_batch(Text name) {
  Batches batches;
  std::optional<pg::Row> row = batches.table().find(batch::kPrimaryKey, {pg::to_value(name)});
  if (!row || !is_batch_in_reach(*row)) return false;
  if (batches.table().lock(*row, pg::RowLock::exclusive, pg::Wait::block) != pg::Locked::yes) return false;
  if (!row->has(batch::kFinishedAt)) {
    throw Error(sqlstate::kWrongState, concat("batch ", pg::quoted(name), " has not finished"), {},
                "End it with capstan.batch_cancel.");
  }
  batches.table().remove(*row);
  return true;
}

Swept sweep_batches(size_t max_rows, Instant now) {
  Swept swept = sweep_timed_rows(batch::table, kBatchesByTimer, max_rows, now);
  Batches batches;
  struct Owner {
    pg::Locked locked = pg::Locked::gone;
    pg::Row row;
  };
  boost::container::map<int64_t, Owner, std::less<>, pg::Allocator<std::pair<const int64_t, Owner>>> owners;
  const auto owner_of = [&](int64_t batch_id) -> Owner& {
    const auto [known, is_new] = owners.try_emplace(batch_id);
    if (!is_new) return known->second;
    if (std::optional<pg::Row> row = batches.table().find(batch::kById, {pg::to_value(batch_id)}))
      known->second = {batches.table().lock(*row, pg::RowLock::exclusive, pg::Wait::skip), *row};
    return known->second;
  };
  {
    shmem::Cursor changes(batches.changes(), {.expected = std::min<size_t>(max_rows, 1000)});
    changes.add_track(kBatchChanges, kNoteLane, {});
    size_t taken = 0;
    for (pg::Sighting* found = nullptr; taken < max_rows && (found = changes.next()) != nullptr; found->row.discard()) {
      Owner& owner = owner_of(found->row.get(batch_change::kBatchId));
      if (owner.locked == pg::Locked::busy) continue;
      if (owner.locked == pg::Locked::yes) {
        batches.absorb(owner.row, found->row);
      } else if (!batches.changes().try_remove(found->row)) {
        continue;
      }
      changes.took();
      ++taken;
    }
    if (taken == max_rows) swept.next_due = now;
  }
  for (auto& [batch_id, owner] : owners) {
    const pg::Scratch scratch;
    if (owner.locked == pg::Locked::yes && batches.settle(owner.row)) ++swept.rows;
  }
  return swept;
}

}  // namespace capstan::queue
