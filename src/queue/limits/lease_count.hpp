// How many leases are valid in a queue group or in one of its partitions, those of open transactions included.
#pragma once

#include <cstdint>
#include <optional>

#include "queue/store/entries.hpp"

namespace capstan::queue {

struct LeaseCount {
  int64_t all = 0;
  int64_t of_worker = 0;
  // None lapses before this.
  Instant first_deadline = Instant::infinity();
  // No open transaction can change the count without telling the hints.
  bool is_settled = true;
};

// Partition zero is the whole queue group. With Access::write the caller holds its limit lock.
LeaseCount count_leases(Entries& entries, QueueGroup queue_group, uint64_t partition, std::optional<Text> worker,
                        Instant now, pg::Access access);

}  // namespace capstan::queue
