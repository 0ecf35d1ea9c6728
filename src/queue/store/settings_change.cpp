#include "queue/store/settings_change.hpp"

#include "queue/store/entries.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/partitions.hpp"
#include "queue/store/wait_keys.hpp"

namespace capstan::queue {
namespace {

void remove_partition_rows(pg::Table& table, const pg::Index& primary_key, Text queue) {
  pg::OpenTable rows(table, pg::Access::write);
  rows.scan(primary_key, {.equal = {pg::to_value(queue)}}, [&](pg::Row& row) {
    rows.remove(row);
    note_partition_row_deleted();
    row.discard();
    return true;
  });
}

bool includes(const PartitionTraits& all, const PartitionTraits& some) {
  return (all.pause || !some.pause) && (all.concurrency || !some.concurrency) && (all.rate_limit || !some.rate_limit) &&
         (all.weight || !some.weight);
}

}  // namespace

SettingsChange::SettingsChange(Text queue) : queue_(queue), table_(setting::table, pg::Access::write) {
  pg::lock_until_end(settings_lock(queue), pg::Sharing::exclusive);
  std::optional<pg::Row> stored = table_.find(setting::kPrimaryKey, {pg::to_value(queue)});
  // app_rename updates these rows without the settings lock.
  exists_ = stored && table_.lock(*stored, pg::RowLock::exclusive, pg::Wait::block) == pg::Locked::yes;
  if (exists_) row_ = *stored;
  row_.set(setting::kQueue, queue);
}

void SettingsChange::wake(std::span<const std::string> groups) {
  for (const std::string& group : groups) {
    for (const Kind kind : kAllKinds) shmem::wake_at_commit(wait_key_of(queue_group_of(queue_, group), kind));
  }
}

void SettingsChange::announce(std::span<const std::string> groups) {
  wake(groups);
  table_.announce_change();
}

void SettingsChange::save() {
  if (std::exchange(exists_, true)) {
    table_.update(row_);
  } else {
    table_.insert(row_);
  }
  announce(settings_of(queue_)->all_groups());
}

void SettingsChange::erase() {
  remove_partition_rows(paused::table, paused::kPrimaryKey, queue_);
  remove_partition_rows(partition_setting::table, partition_setting::kPrimaryKey, queue_);
  if (std::exchange(exists_, false)) table_.remove(row_);
  announce(settings_of(queue_)->all_groups());
}

void SettingsChange::change_partition(Text partition_key, const PartitionTraits& before, const PartitionTraits& after,
                                      FunctionRef<void()> write) {
  // Every session loads all its settings again after an announcement, so make one only if the queue's traits may
  // change.
  const bool changes_traits = !includes(after, before) || !includes(settings_of(queue_)->partitions_have, after);
  write();
  if (after == PartitionTraits{}) note_partition_row_deleted();
  if (!exists_) save();
  std::vector<std::string> groups(1);
  if (const auto stored = row_.get(setting::kConsumerGroups))
    groups.insert(groups.end(), stored->begin(), stored->end());
  Entries entries(pg::Access::read);
  for (const std::string& group : groups)
    entries.table().note_change(word_of(queue_group_of(queue_, group)), hash_of(partition_key));
  wake(groups);
  if (changes_traits) table_.announce_change();
}

}  // namespace capstan::queue
