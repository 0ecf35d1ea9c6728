// What claims wait for.
#pragma once

#include "queue/places.hpp"
#include "shmem/waiters.hpp"

namespace capstan::queue {

// Every waiter for this kind of work listens here. New jobs are announced here too.
inline shmem::Topic topic_of(Budget budget, Kind kind) { return mix(budget, kind == Kind::job ? 1 : 2); }

// New workflows are announced only to those who may take them: by their own app, and to claims without one.
inline constexpr uint64_t kAnyApp = UINT64_MAX;
inline shmem::Topic workflow_topic(Budget budget, uint64_t version, uint64_t app) {
  return mix(mix(mix(budget, 3), version), app);
}

// Claims with a version listen here, since a promotion changes what they may take.
inline constexpr shmem::Topic kLatestVersionTopic = 4;

}  // namespace capstan::queue
