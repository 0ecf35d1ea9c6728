#include "core/time.hpp"

#include <gtest/gtest.h>

#include "core/backoff.hpp"

namespace capstan {
namespace {

TEST(Time, ADayIs24HoursAndAMonth30Days) { EXPECT_EQ(Duration::of(1, 2, 3).micros, 32 * 86400000000 + 3); }

TEST(Time, ArithmeticSaturates) {
  const Duration longest = Duration::of(INT32_MAX, INT32_MAX, INT64_MAX);
  EXPECT_EQ(longest, Duration::forever());
  EXPECT_EQ(Instant{-5} + longest, Instant::infinity());
  EXPECT_EQ(Instant{5} - longest, Instant::minus_infinity());
  EXPECT_EQ(Instant::infinity() - longest, Instant::infinity());
  EXPECT_EQ(Instant::infinity() - Instant::minus_infinity(), Duration::forever());
}

TEST(Backoff, SpansHalfToAllOfADoublingCeiling) {
  const Duration base = Duration::seconds(2);
  const Duration cap = Duration::seconds(3600);
  EXPECT_EQ(backoff(base, cap, 1, 0), Duration::seconds(2));
  EXPECT_EQ(backoff(base, cap, 1, 1000000), Duration::seconds(1));
  EXPECT_EQ(backoff(base, cap, 3, 0), Duration::seconds(8));
  EXPECT_EQ(backoff({}, cap, 3, 12345), Duration{});
}

TEST(Backoff, StaysAtItsCapForAnyAttempt) {
  for (const int32_t attempt : {31, 64, 1025, 32768, INT32_MAX}) {
    EXPECT_EQ(backoff(Duration::seconds(5), Duration::seconds(3600), attempt, 0), Duration::seconds(3600));
    EXPECT_EQ(backoff(Duration::forever(), Duration::forever(), attempt, 0), Duration::forever());
  }
}

}  // namespace
}  // namespace capstan
