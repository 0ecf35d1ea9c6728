#include "core/timings.hpp"

#include <algorithm>
#include <numeric>

namespace capstan {
namespace {

constexpr int64_t kMs = 1000;
constexpr int64_t kSecond = 1000 * kMs;
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;

// clang-format off
constexpr std::array<int64_t, kTimingBuckets - 1> kBounds = {
    250, 500, kMs, 1500, 2 * kMs, 3 * kMs, 5 * kMs, 7 * kMs, 10 * kMs, 15 * kMs, 20 * kMs, 25 * kMs, 35 * kMs, 50 * kMs,
    70 * kMs, 100 * kMs, 150 * kMs, 200 * kMs, 250 * kMs, 350 * kMs, 500 * kMs, 700 * kMs,
    kSecond, 1500 * kMs, 2 * kSecond, 3 * kSecond, 4 * kSecond, 5 * kSecond, 7 * kSecond, 10 * kSecond, 15 * kSecond,
    20 * kSecond, 30 * kSecond, 45 * kSecond,
    kMinute, 90 * kSecond, 2 * kMinute, 3 * kMinute, 5 * kMinute, 7 * kMinute, 10 * kMinute, 15 * kMinute, 20 * kMinute,
    30 * kMinute, 45 * kMinute,
    kHour, 90 * kMinute, 2 * kHour, 3 * kHour, 4 * kHour, 6 * kHour, 9 * kHour, 12 * kHour, 18 * kHour, 24 * kHour,
    36 * kHour, 48 * kHour, 72 * kHour, 168 * kHour, 336 * kHour, 720 * kHour};
// clang-format on
static_assert(std::ranges::is_sorted(kBounds));

}  // namespace

size_t timing_bucket_of(Duration duration) {
  return std::ranges::lower_bound(kBounds, duration.micros) - kBounds.begin();
}

Duration timing_bound_of(size_t bucket) {
  return bucket < kBounds.size() ? Duration{kBounds[bucket]} : Duration::forever();
}

std::optional<Duration> percentile(const Timings& timings, double share) {
  const uint64_t total = std::accumulate(timings.begin(), timings.end(), uint64_t{0});
  if (total == 0) return std::nullopt;
  double left = share * static_cast<double>(total);
  for (size_t bucket = 0; bucket < kBounds.size(); ++bucket) {
    const auto count = static_cast<double>(timings[bucket]);
    if (count > 0 && left <= count) {
      const int64_t floor = bucket == 0 ? 0 : kBounds[bucket - 1];
      return Duration{floor + static_cast<int64_t>(static_cast<double>(kBounds[bucket] - floor) * left / count)};
    }
    left -= count;
  }
  return Duration{kBounds.back()};
}

}  // namespace capstan
