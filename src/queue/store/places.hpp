// Where each entry stands in the indexes. Everything here is stored, and must never change.
#pragma once

#include "queue/store/entry.hpp"
#include "queue/store/zones.hpp"
#include "shmem/hints/hints.hpp"

namespace capstan::queue {

// One consumer group's share of a queue, or the queue itself without groups: the unit that limits apply to.
enum class QueueGroup : uint64_t {};
constexpr uint64_t word_of(QueueGroup queue_group) { return static_cast<uint64_t>(queue_group); }

QueueGroup queue_group_of(Text queue, Text group = {});
QueueGroup queue_group_of(const Entry& row);
// From an entry's kPlace.
QueueGroup queue_group_of(const Place& place);
// Zero for NULL.
uint64_t hash_of(std::optional<Text> name);

inline constexpr shmem::PlaceIndex kByPlace{entry::kByPlace, entry::kPlace};
inline constexpr shmem::PlaceIndex kByPartitionPlace{entry::kByPartitionPlace, entry::kPartitionPlace};
inline constexpr shmem::PlaceIndex kByLine{entry::kByTurnPlace, entry::kTurnPlace};
inline constexpr shmem::PlaceIndex kByOrderKey{entry::kByLinePlace, entry::kLinePlace};
inline constexpr shmem::PlaceIndex kByTimer{entry::kByTimerPlace, entry::kTimerPlace};
inline constexpr shmem::PlaceIndex kByLapse{entry::kByLapsePlace, entry::kLapsePlace};
inline constexpr shmem::PlaceIndex kByKey{entry::kByKeyPlace, entry::kKeyPlace};
// No cursor reads it, so it has no hints.
inline constexpr shmem::PlaceIndex kByBatch{entry::kByBatchPlace, entry::kBatchPlace};
inline constexpr std::array kEntryIndexes = {kByPlace, kByPartitionPlace, kByLine, kByOrderKey,
                                             kByTimer, kByLapse,          kByKey};

// A pending entry without a partition or order key is in its unkeyed lane. Any other is in both of the others:
// in claim order, and by partition for when some partitions are blocked or must take turns.
enum class PendingOrder { unkeyed, keyed, by_partition };
const shmem::PlaceIndex& index_of(PendingOrder order);
// Tracks are by priority, and for a versioned kind by app. Positions are at run_at, or at infinity while waiting.
Lane pending_lane(PendingOrder order, Kind kind, QueueGroup queue_group, uint64_t version = 0);
// Spans the lanes of every version.
Lane all_pending_lanes(PendingOrder order, Kind kind, QueueGroup queue_group);

// A partition's pending entries that have an order key, with a track for each line and priority. Partition zero is
// none.
Lane lane_by_line(Kind kind, QueueGroup queue_group, uint64_t partition, uint64_t version);

// Spans a queue group's places in a zone, whether its word is the lane's first or the track's.
inline Lane section_of(Zone zone, QueueGroup queue_group) { return Lane::of(zone, word_of(queue_group)); }

// One lane each for the whole database, with a track for each queue group.
inline constexpr Lane kLeaseLane = Lane::of(zone::kLeases);  // at the lease's deadline
inline constexpr Lane kTimerLane = Lane::of(zone::kTimers);  // at the expiry, or the end of retention
inline Track track_of(QueueGroup queue_group) { return {.owner = word_of(queue_group)}; }

inline Lane dead_lane(QueueGroup queue_group) { return section_of(zone::kDead, queue_group); }     // at finished_at
inline Lane done_lane(QueueGroup queue_group) { return section_of(zone::kDone, queue_group); }     // at finished_at
inline Lane lapse_lane(QueueGroup queue_group) { return section_of(zone::kLapsed, queue_group); }  // at lapsed_at

// The name of an entry's line: its order key, or else its partition key. Zero if it has neither.
uint64_t line_of(const Entry& row);
// A line: entries with a lease, those that have had one or are dead and hold it, then the rest, each by id.
// A partition's leases are counted there too. So a leased entry with an order key stands ahead of its partition's line
// instead, and in its own line's leased_in_line_lane.
inline Lane line_lane(QueueGroup queue_group, uint64_t line) {
  return Lane::of(zone::kPartitionLines, line, word_of(queue_group));
}
inline Lane leased_in_line_lane(QueueGroup queue_group, uint64_t line) {
  return Lane::of(zone::kLeasedInLine, line, word_of(queue_group));
}
// Far enough apart that no hint joins them.
inline constexpr Instant kStageLeasedInOtherLine{-1000000};
inline constexpr Instant kStageLeased{0};
inline constexpr Instant kStageStarted{1000000};
inline constexpr Instant kStageFresh{2000000};

// The entries that hold a deduplication key, by id. Each kind has keys of its own.
Lane key_lane(Text queue, Kind kind, Text dedup_key);
// Spans all of a queue's keys.
Lane key_lanes(Text queue);

// The jobs that were added to a batch of this name, in any state, at Instant{} and by id.
Lane batch_lane(Text batch);

void assign_places(Entry& row);

// What an entry at its present places may keep waiting, as the arguments of note_change, in the order to note them.
using Blockable = pg::Vector<std::pair<uint64_t, uint64_t>, 2>;
Blockable blockable_by(const Entry& row);

}  // namespace capstan::queue
