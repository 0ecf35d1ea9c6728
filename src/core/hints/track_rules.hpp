// The rules under which tracks were blocked and took turns. Both are forgotten when the rules change.
#pragma once

#include <cstdint>

namespace capstan {

struct TrackRules {
  uint64_t fingerprint = 0;
  bool takes_turns = false;

  friend constexpr bool operator==(const TrackRules&, const TrackRules&) = default;
};

}  // namespace capstan
