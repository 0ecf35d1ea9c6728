// The queue's named locks, in lock order. Rows come after them, by id and then group.
#pragma once

#include "pg/process/lock.hpp"
#include "pg/value/text.hpp"
#include "queue/store/places.hpp"

namespace capstan::queue {

// Exclusive, by whoever changes where a queue forwards to, so that two changes cannot close a cycle.
inline constexpr pg::LockName kForwardingLock{1, 0};
// Exclusive, by a sweep that writes down rollbacks. It only tries for it.
inline constexpr pg::LockName kIdCheckpointLock{3, 0};
// Exclusive, by whoever changes the queue's settings.
inline pg::LockName settings_lock(pg::Text queue) {
  return {.kind = 2, .key = pg::hash_name(queue), .is_striped = true};
}
// Shared by producers, so that the groups they fan out to cannot change before they commit.
inline pg::LockName membership_lock(pg::Text queue) {
  return {.kind = pg::kMostlyShared, .key = pg::hash_name(queue), .is_striped = true};
}
// Shared by those who add to a batch. Whoever finishes it tries for it exclusively, and never waits.
inline pg::LockName batch_lock(pg::Text batch) { return {.kind = 9, .key = pg::hash_name(batch), .is_striped = true}; }

// These are brief, and their holders wait for nothing else.
inline pg::LockName dedup_lock(uint64_t key) { return {4, key}; }
inline pg::LockName batch_name_lock(pg::Text batch) { return {8, pg::hash_name(batch)}; }
inline pg::LockName limit_lock(QueueGroup queue_group) { return {5, word_of(queue_group)}; }

}  // namespace capstan::queue
