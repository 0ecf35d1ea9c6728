// Counters and histograms for monitoring. They count at commit, write no row, and start from zero with the server.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/timings.hpp"

namespace capstan::shmem {

// For workflows: enqueued is started, acked is succeeded, and expired is timed out. Only they are failed or cancelled.
enum class Counter { enqueued, claimed, acked, retried, dead, dropped, forwarded, expired, lapsed, failed, cancelled };
inline constexpr size_t kCounters = 11;

struct Counts : std::array<uint64_t, kCounters> {
  using array::operator[];
  uint64_t& operator[](Counter counter) { return (*this)[static_cast<size_t>(counter)]; }
  uint64_t operator[](Counter counter) const { return (*this)[static_cast<size_t>(counter)]; }
};

struct Observations {
  void observe(Duration duration);

  // A bit for each bucket in use, so that a commit need not look at the others.
  uint64_t used = 0;
  double seconds = 0;
  Timings buckets{};
};

struct Tally {
  uint64_t& operator[](Counter counter) { return counts[counter]; }

  Counts counts{};
  Observations waiting;  // from due to claimed
  Observations running;  // from claimed to the end of the lease
};

// What this (sub)transaction will add to a series. Use it at once: do not keep the reference.
// The group and the name of the job or workflow are empty for none.
Tally& tally(std::string_view queue, std::string_view group, bool is_workflow, std::string_view name);

}  // namespace capstan::shmem
