// How long things took, counted in buckets that are fine enough for percentiles.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/time.hpp"

namespace capstan {

// Counts by bucket are stored, so the bounds must never change. The last bucket has no bound.
inline constexpr size_t kTimingBuckets = 62;
using Timings = std::array<uint64_t, kTimingBuckets>;

size_t timing_bucket_of(Duration duration);
// The longest time in a bucket.
Duration timing_bound_of(size_t bucket);

// The time that this share of the timings did not exceed, supposing that they lie evenly within each bucket.
std::optional<Duration> percentile(const Timings& timings, double share);

}  // namespace capstan
