// The fields of a cron expression as sets, and the wall-clock times that they match. Knows no time zone.
#pragma once

#include <bitset>
#include <chrono>
#include <optional>

namespace capstan::cron {

using WallTime = std::chrono::local_seconds;
using ValueSet = std::bitset<64>;

struct Calendar {
  ValueSet seconds;
  ValueSet minutes;
  ValueSet hours;
  ValueSet days;
  ValueSet months;
  ValueSet weekdays;  // Sunday is 0.
  bool last_day_of_month = false;
  bool either_day_suffices = false;
  // Names times of day, which daylight saving must neither drop nor double, rather than a rhythm of hours.
  bool fixed_hours = false;

  // The first match at or after `from`. Empty only if nothing ever matches.
  [[nodiscard]] std::optional<WallTime> first_match(WallTime from) const;
};

}  // namespace capstan::cron
