// The names under which the counters in shared memory are shown.
#pragma once

#include <array>
#include <string_view>

#include "shmem/stats/totals.hpp"

namespace capstan::monitor {

struct CounterName {
  shmem::Counter counter;
  std::string_view name;
  std::string_view help;
};

// In the order of the columns of queue_counters.
inline constexpr std::array<CounterName, shmem::kCounters> kCounterNames = {{
    {shmem::Counter::enqueued, "enqueued", "Jobs enqueued and workflows started."},
    {shmem::Counter::claimed, "claimed", "Leases handed out."},
    {shmem::Counter::acked, "acked", "Jobs acked and workflows that succeeded."},
    {shmem::Counter::retried, "retried", "Attempts given back to be tried again."},
    {shmem::Counter::dead, "dead", "Jobs and workflows that ended dead."},
    {shmem::Counter::dropped, "dropped", "Exhausted jobs that were deleted."},
    {shmem::Counter::forwarded, "forwarded", "Exhausted jobs sent to a dead-letter queue."},
    {shmem::Counter::expired, "expired", "Jobs that expired and workflows that timed out."},
    {shmem::Counter::lapsed, "lapsed", "Leases that ran out."},
    {shmem::Counter::failed, "failed", "Workflows that failed."},
    {shmem::Counter::cancelled, "cancelled", "Workflows that were cancelled."},
}};

struct Phase {
  shmem::Histogram shmem::Totals::*histogram;
  std::string_view name;
  std::string_view help;
};

inline constexpr std::array<Phase, 2> kPhases = {{
    {&shmem::Totals::waiting, "waiting", "Time from falling due to being claimed."},
    {&shmem::Totals::running, "running", "Time from being claimed to the end of the lease."},
}};

inline std::string_view kind_of(const shmem::Series& series) { return series.is_workflow ? "workflow" : "job"; }

}  // namespace capstan::monitor
