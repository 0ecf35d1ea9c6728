#include "queue/store/ids.hpp"

#include <algorithm>
#include <utility>

#include "pg/call/call.hpp"
#include "pg/process/xid_status.hpp"
#include "pg/storage/sequence.hpp"
#include "queue/store/kind.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/tombstones.hpp"
#include "schema/id_checkpoint.hpp"

namespace capstan::queue {
namespace {

namespace checkpoint = schema::id_checkpoint;
using shmem::Doubt;

// The first call after a restart leaves the rest in doubt, for a sweep to read.
constexpr size_t kMaxRowsReadByCall = 100'000;

pg::Sequence entry_ids("entry_id_seq");

std::optional<pg::Row> find_checkpoint(pg::OpenTable& table) {
  return table.find(checkpoint::kPrimaryKey, {pg::to_value(true)});
}

JobId read_checkpoint() {
  pg::OpenTable table(checkpoint::table, pg::Access::read);
  const std::optional<pg::Row> row = find_checkpoint(table);
  return row ? row->get(checkpoint::kId) : 0;
}

void write_checkpoint(JobId id) {
  pg::OpenTable table(checkpoint::table, pg::Access::write);
  std::optional<pg::Row> row = find_checkpoint(table);
  if (row) {
    row->set(checkpoint::kId, id);
    // Only a change by hand can be in the way.
    std::ignore = table.try_update(*row);
    return;
  }
  row.emplace().set(checkpoint::kOnlyRow, true);
  row->set(checkpoint::kId, id);
  table.insert(*row);
}

// The ids of a range that have no committed entry.
pg::Vector<Doubt> unproven(JobId first, JobId last, size_t max_rows) {
  pg::Vector<Doubt> doubts;
  JobId seen = first - 1;
  const auto visit = [&](pg::Sighting& found) {
    const JobId id = found.row.get(entry::kId);
    found.row.discard();
    if (id - 1 > seen) doubts.push_back({seen + 1, id - 1});
    if (id > seen && found.presence == pg::Presence::arriving) doubts.push_back({id, id, found.xid});
    seen = id;
    return --max_rows > 0;
  };
  pg::OpenTable(entry::table, pg::Access::read)
      .scan_dirty(entry::kPrimaryKey, {.at_least = pg::to_value(first), .at_most = pg::to_value(last)}, visit);
  if (seen < last) doubts.push_back({seen + 1, last});
  return doubts;
}

JobId last_accounted_for() {
  const JobId last = entry_ids.last_drawn();
  const JobId foreign_above = shmem::foreign_ids_above().value_or(0);
  return foreign_above == 0 ? last : std::min(last, foreign_above);
}

pg::XidStatus status_of(const Doubt& doubt) {
  return doubt.ended_by == 0 ? pg::XidStatus::aborted : pg::status_of(doubt.ended_by);
}

void bring_account_up_to_date() {
  const std::optional<JobId> foreign_above = shmem::foreign_ids_above();
  if (foreign_above == 0 || pg::in_recovery()) return;
  const pg::Scratch scratch;
  const JobId known = foreign_above ? *foreign_above : std::max(read_checkpoint(), tombstone_horizon());
  const JobId last = entry_ids.last_drawn();
  const pg::Vector<Doubt> doubts = known < last ? unproven(known + 1, last, kMaxRowsReadByCall) : pg::Vector<Doubt>{};
  // A restore sets the sequence after it has filled the tables.
  const bool is_restoring = last < known;
  if (!foreign_above) {
    shmem::open_account({doubts.data(), doubts.size()}, is_restoring ? known : 0);
  } else if (!is_restoring) {
    shmem::add_foreign_ids(known, {doubts.data(), doubts.size()});
  }
}

}  // namespace

JobId new_entry_id() {
  JobId id = 0;
  draw_entry_ids({&id, 1});
  return id;
}

void draw_entry_ids(std::span<JobId> ids) {
  if (ids.empty()) return;
  bring_account_up_to_date();
  entry_ids.prepare_to_draw();
  shmem::draw_on_account(ids, [&] { entry_ids.fill(ids); });
}

void give_up_entry_id(JobId id) { shmem::add_doubt({id, id}); }

void account_for_ids() {
  const std::optional<JobId> foreign_above = shmem::foreign_ids_above();
  // Before the first draw, a restore may yet set the sequence without a word.
  if (foreign_above ? *foreign_above != 0 : entry_ids.last_drawn() > 0) bring_account_up_to_date();
}

RememberedIds::RememberedIds()
    : checkpoint_(read_checkpoint()), highest_(last_accounted_for()), doubts_(shmem::latest_draws_of_others()) {}

void RememberedIds::read_doubts() {
  shmem::wait_for_rollbacks();
  if (const std::optional<pg::Vector<Doubt>> doubts = shmem::doubts()) {
    std::ranges::copy(*doubts, std::back_inserter(doubts_));
  } else {
    highest_ = std::min(highest_, checkpoint_);
  }
}

bool RememberedIds::contain(JobId id) {
  if (!std::exchange(has_read_doubts_, true)) read_doubts();
  const auto is_about_it = [&](const Doubt& doubt) {
    return doubt.first <= id && id <= doubt.last && status_of(doubt) != pg::XidStatus::committed;
  };
  if (policy_of(Kind::workflow).has_record(id)) return false;
  // In the order in which a doubt moves on: to a tombstone, and then behind the horizon.
  return id <= highest_ && std::ranges::none_of(doubts_, is_about_it) && !is_void(id) && id > tombstone_horizon();
}

void checkpoint_ids(Instant now) {
  account_for_ids();
  JobId complete = last_accounted_for();
  complete = std::min(complete, shmem::lowest_open_id() - 1);
  const auto is_idle = [&] { return shmem::doubts() == pg::Vector<Doubt>{} && complete <= read_checkpoint(); };
  if (is_idle() || !pg::try_lock_until_end(kIdCheckpointLock, pg::Sharing::exclusive)) return;
  const std::optional<pg::Vector<Doubt>> doubts = shmem::doubts();
  if (!doubts) return;
  for (const Doubt& doubt : *doubts) {
    const pg::Scratch scratch;
    const pg::XidStatus status = status_of(doubt);
    if (status == pg::XidStatus::committed) {
      shmem::drop(doubt);
    } else if (status == pg::XidStatus::running) {
      complete = std::min(complete, doubt.first - 1);
    } else {
      for (const Doubt& part : unproven(doubt.first, doubt.last, SIZE_MAX)) mark_void(part.first, part.last, now);
      shmem::set_ended_by(doubt, pg::assign_own_xid());
    }
  }
  if (complete > read_checkpoint()) write_checkpoint(complete);
}

// The trigger for a checkpoint that a restore or a subscription brings.
CAPSTAN_ENTRY_POINT(note_outside_checkpoint, pg::Frame::passive) {
  std::ignore = call.trigger_table();
  shmem::expect_foreign_ids(read_checkpoint());
}

}  // namespace capstan::queue
