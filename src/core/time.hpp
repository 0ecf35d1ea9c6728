// Instants and durations, with arithmetic that saturates instead of failing.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <limits>

namespace capstan {

struct Duration {
  int64_t micros = 0;

  static constexpr Duration milliseconds(int64_t count) { return {count * 1000}; }
  static constexpr Duration seconds(int64_t count) { return {count * 1000000}; }
  static constexpr Duration forever() { return {std::numeric_limits<int64_t>::max()}; }

  // A day is 24 hours and a month 30 days, so that no result depends on a time zone.
  static constexpr Duration of(int32_t months, int32_t days, int64_t micros) {
    const __int128 total = (static_cast<__int128>(months) * 30 + days) * 86400000000 + micros;
    return {static_cast<int64_t>(std::clamp<__int128>(total, -forever().micros, forever().micros))};
  }

  friend constexpr auto operator<=>(Duration, Duration) = default;
};

// Microseconds since 2000-01-01 UTC, as in timestamptz.
struct Instant {
  int64_t micros = 0;

  static constexpr Instant infinity() { return {std::numeric_limits<int64_t>::max()}; }
  static constexpr Instant minus_infinity() { return {std::numeric_limits<int64_t>::min()}; }
  [[nodiscard]] constexpr bool finite() const { return *this != infinity() && *this != minus_infinity(); }

  friend constexpr auto operator<=>(Instant, Instant) = default;
};

inline constexpr Duration kMicrosecond{1};

constexpr Instant operator+(Instant instant, Duration duration) {
  constexpr int64_t kFirstTimestamp = -211813488000000000;
  constexpr int64_t kEndOfTimestamps = 9223371331200000000;
  if (!instant.finite()) return instant;
  const __int128 sum = static_cast<__int128>(instant.micros) + duration.micros;
  if (sum >= kEndOfTimestamps || duration == Duration::forever()) return Instant::infinity();
  if (sum < kFirstTimestamp) return Instant::minus_infinity();
  return {static_cast<int64_t>(sum)};
}

constexpr Instant operator-(Instant instant, Duration duration) { return instant + Duration{-duration.micros}; }

constexpr Duration operator-(Instant later, Instant earlier) {
  const __int128 gap = static_cast<__int128>(later.micros) - earlier.micros;
  return {static_cast<int64_t>(std::clamp<__int128>(gap, -Duration::forever().micros, Duration::forever().micros))};
}

}  // namespace capstan
