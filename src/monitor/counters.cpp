// The rows behind the views queue_counters and queue_histograms.
#include "monitor/series.hpp"
#include "pg/call/call.hpp"

namespace capstan::monitor {
namespace {

std::optional<pg::Text> group_of(const shmem::Series& series) {
  return series.group.empty() ? std::nullopt : std::optional<pg::Text>(series.group);
}

}  // namespace

CAPSTAN_FUNCTION(read_counters) {
  for (const shmem::Series& series : shmem::read_counters()) {
    pg::Vector<pg::Value> row{pg::to_value(series.queue), pg::to_value(group_of(series)),
                              pg::to_value(kind_of(series))};
    for (const CounterName& each : kCounterNames) {
      row.push_back(pg::to_value(static_cast<int64_t>(series.totals.counts[each.counter])));
    }
    for (const Phase& phase : kPhases) row.push_back(pg::to_value((series.totals.*phase.histogram).seconds));
    call.add_values({row.data(), row.size()});
  }
}

CAPSTAN_FUNCTION(read_histograms) {
  const auto& bounds = shmem::Histogram::kBounds;
  for (const shmem::Series& series : shmem::read_counters()) {
    for (const Phase& phase : kPhases) {
      const auto& buckets = (series.totals.*phase.histogram).buckets;
      for (size_t i = 0; i < buckets.size(); ++i) {
        const std::optional<Duration> up_to = i < bounds.size() ? std::optional(bounds[i]) : std::nullopt;
        call.add_row(series.queue, group_of(series), kind_of(series), phase.name, up_to,
                     static_cast<int64_t>(buckets[i]));
      }
    }
  }
}

}  // namespace capstan::monitor
