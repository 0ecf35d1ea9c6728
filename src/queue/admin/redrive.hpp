// Bringing dead jobs back, and moving jobs to another queue.
#pragma once

#include "queue/listing/filter.hpp"
#include "queue/store/entries.hpp"

namespace capstan::queue {

struct Redrive {
  Text queue;
  // Without them, jobs that were cancelled stay dead unless the filter asks for those.
  std::optional<pg::Vector<JobId>> ids;
  std::optional<Text> to_queue;
  size_t max_jobs = 0;
  std::optional<Text> group = {};
  Filter filter = {};
};
size_t redrive(const Redrive& request);
// How many jobs that would try to bring back.
size_t count_redrivable(const Redrive& request);

// These need the destination's membership lock. They fail if another job holds the deduplication key there.
bool try_redrive(Entries& entries, Entry& dead, Text destination);
// The job keeps its id, its state and its run_at. It must not be in a consumer group.
bool try_transfer(Entries& entries, Entry& locked, Text destination);

}  // namespace capstan::queue
