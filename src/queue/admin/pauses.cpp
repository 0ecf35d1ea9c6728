// Pausing a queue or one of its partitions.
#include <bit>

#include "pg/catalog/settings.hpp"
#include "pg/value/text.hpp"
#include "queue/admin/configure.hpp"

namespace capstan::queue {
namespace {

// Deletes pauses that have ended, until it has passed a number that are in force. One new pause in 2^n passes 2^n times
// the least number, so every row is reached in time, and the average cost grows only with the logarithm of the count.
void remove_ended(pg::OpenTable& pauses, Text queue, Text new_key, Instant now) {
  constexpr uint64_t kLeastPassed = 2;
  const uint64_t draw = mix(pg::hash_name(new_key) ^ static_cast<uint64_t>(now.micros), 0);
  uint64_t to_pass = kLeastPassed << std::countl_zero(static_cast<uint32_t>(draw >> 32U));
  pauses.scan(paused::kPrimaryKey, {.equal = {pg::to_value(queue)}}, [&](pg::Row& row) {
    if (now < row.get(paused::kPausedUntil)) {
      --to_pass;
    } else {
      pauses.remove(row);
    }
    row.discard();
    return to_pass > 0;
  });
}

bool set_partition_pause(SettingsChange& change, Text queue, Text partition_key, std::optional<Instant> until) {
  const Instant now = pg::now();
  pg::OpenTable pauses(paused::table, pg::Access::write);
  std::optional<pg::Row> stored = pauses.find(paused::kPrimaryKey, {pg::to_value(queue), pg::to_value(partition_key)});
  const bool was_paused = stored && now < stored->get(paused::kPausedUntil);
  if (!until && !stored) return false;
  if (until && was_paused && *until <= stored->get(paused::kPausedUntil)) return true;
  change.change_partition(partition_key, {.pause = stored.has_value()}, {.pause = until.has_value()}, [&] {
    if (!until) return pauses.remove(*stored);
    pg::Row row = stored.value_or(pg::Row());
    row.set(paused::kQueue, queue);
    row.set(paused::kPartitionKey, partition_key);
    row.set(paused::kPausedUntil, *until);
    if (stored) return pauses.update(row);
    remove_ended(pauses, queue, partition_key, now);
    pauses.insert(row);
  });
  return was_paused;
}

// Returns whether a pause was in force. Without an end it lifts the pause, and with one it never shortens it.
bool set_pause(Text queue, std::optional<Text> partition_key, std::optional<Instant> until) {
  SettingsChange change(queue);
  if (partition_key) return set_partition_pause(change, queue, *partition_key, until);
  const bool was_paused = pg::now() < change.row().get(setting::kPausedUntil);
  if (!until && !change.row().has(setting::kPausedUntil)) return false;
  if (until) until = std::max(until, change.row().get(setting::kPausedUntil));
  change.row().set(setting::kPausedUntil, until);
  change.save();
  return was_paused;
}

}  // namespace

bool pause(Text queue, std::optional<Text> partition_key, Instant until) {
  return !set_pause(queue, partition_key, until);
}

bool resume(Text queue, std::optional<Text> partition_key) { return set_pause(queue, partition_key, std::nullopt); }

}  // namespace capstan::queue
