#include "core/cron/cron.hpp"

#include <algorithm>

namespace capstan::cron {
namespace {

constexpr std::chrono::seconds kOneSecond{1};
// No zone sets its clocks back by more: an offset is less than a week either way.
constexpr std::chrono::weeks kLongestSetback{2};

WallTime wall_time(Time time, const ZoneSpan& span) { return WallTime{time.time_since_epoch() + span.utc_offset}; }
Time instant(WallTime wall, const ZoneSpan& span) { return Time{wall.time_since_epoch() - span.utc_offset}; }

// The latest time that the zone's clocks have shown up to `time`: ahead of the clock while an hour repeats.
WallTime furthest_wall_time(const Zone& zone, Time time) {
  auto furthest = WallTime::min();
  for (ZoneSpan span = zone.span_at(time - kLongestSetback);; span = zone.span_at(span.end)) {
    furthest = std::max(furthest, wall_time(std::min(time, span.end - kOneSecond), span));
    if (span.end > time) return furthest;
  }
}

// A time of day ticks when the clocks first reach or pass it, so once whether it is skipped or repeated.
std::optional<Time> next_at_fixed_hours(const Calendar& calendar, const Zone& zone, Time after) {
  const auto match = calendar.first_match(furthest_wall_time(zone, after) + kOneSecond);
  if (!match) return std::nullopt;
  for (Time from = after + kOneSecond;;) {
    const ZoneSpan span = zone.span_at(from);
    const Time tick = std::max(from, instant(*match, span));
    if (tick < span.end) return tick;
    from = span.end;
  }
}

// An expression for every hour ticks whenever the clocks show a match.
std::optional<Time> next_by_the_clock(const Calendar& calendar, const Zone& zone, Time after) {
  for (Time from = after + kOneSecond; from < kEndOfTicks;) {
    const ZoneSpan span = zone.span_at(from);
    const auto match = calendar.first_match(wall_time(from, span));
    if (!match) break;
    if (const Time tick = instant(*match, span); tick < span.end) return tick;
    from = span.end;
  }
  return std::nullopt;
}

Time next_multiple(Period period, Time after) {
  const Period since_last = (after.time_since_epoch() % period + period) % period;
  return after - since_last + period;
}

}  // namespace

std::optional<Time> Timetable::next(Time after) const {
  if (after >= kEndOfTicks) return std::nullopt;
  std::optional<Time> tick;
  if (const auto* calendar = std::get_if<Calendar>(&rule_)) {
    tick = calendar->fixed_hours ? next_at_fixed_hours(*calendar, *zone_, after)
                                 : next_by_the_clock(*calendar, *zone_, after);
  } else {
    tick = next_multiple(std::get<Period>(rule_), after);
  }
  return tick < kEndOfTicks ? tick : std::nullopt;
}

std::optional<Time> Timetable::latest(Time after, Time until) const {
  // Bisects: `found` is the latest tick known, and none lies in (until, the original until].
  std::optional<Time> found;
  while (after < until) {
    const Time middle = after + (until - after) / 2;
    if (const auto tick = next(middle); tick && *tick <= until) {
      found = tick;
      after = *tick;
    } else {
      until = middle;
    }
  }
  return found;
}

}  // namespace capstan::cron
