// Exponential backoff with jitter.
#pragma once

#include <cstdint>

#include "core/time.hpp"

namespace capstan {

// Uniform in [d/2, d], where d = min(base * 2^(attempt - 1), cap).
constexpr Duration backoff(Duration base, Duration cap, int32_t attempt, uint64_t random) {
  const int doublings = std::clamp(attempt, 1, 64) - 1;
  const auto ceiling =
      static_cast<int64_t>(std::min<__int128>(static_cast<__int128>(base.micros) << doublings, cap.micros));
  return {ceiling - static_cast<int64_t>(random % static_cast<uint64_t>(ceiling / 2 + 1))};
}

}  // namespace capstan
