#include "queue/store/partitions.hpp"

#include "pg/call/call.hpp"
#include "queue/store/entries.hpp"
#include "shmem/hints/stripes.hpp"

namespace capstan::queue {
namespace {

// The first of this transaction's subtransactions that deleted a row. Any later one is undone with it.
pg::Xid deleter = 0;

bool has_deleted_rows() { return deleter != 0 && pg::is_own(deleter); }

}  // namespace

PartitionRow PartitionReader::read(const Entry& member) {
  if (!open_) open_.emplace(table_, pg::Access::read);
  const pg::Value queue = member.value(entry::kQueue);
  const pg::Value partition_key = member.value(entry::kPartitionKey);
  PartitionRow found{.row = std::nullopt, .is_settled = !has_deleted_rows()};
  open_->scan_dirty(primary_key_, {.equal = {queue, partition_key}}, [&](pg::Sighting& version) {
    found.row = version.row;
    found.is_settled &= version.presence == pg::Presence::present && version.xid == 0;
    return found.is_settled;
  });
  if (!found.is_settled) found.row = open_->find(primary_key_, {queue, partition_key});
  return found;
}

void note_partition_row_deleted() {
  if (!has_deleted_rows()) deleter = pg::own_xid();
}

// The change may open a partition that the hints have as blocked.
CAPSTAN_ENTRY_POINT(note_outside_partition_setting, pg::Frame::passive) {
  pg::announce_change_to(call.trigger_table());
  note_partition_row_deleted();
  const uint64_t storage = Entries(pg::Access::read).table().storage_id();
  shmem::with_each_stripe([&](HintStore& hints) { hints.forget(storage); });
}

}  // namespace capstan::queue
