// A cron expression in one of the server's time zones, in the extension's own instants and errors.
#pragma once

#include <optional>
#include <string>

#include "core/cron.hpp"
#include "core/function_ref.hpp"
#include "core/time.hpp"
#include "pg/time_zone.hpp"

namespace capstan::schedule {

class Ticks : Pinned {
 public:
  // Throws 22023 or 54000, naming the argument.
  Ticks(pg::Text expression, pg::Text time_zone);

  // The first tick strictly after the instant.
  [[nodiscard]] std::optional<Instant> after(Instant instant) const;
  // The last tick in (after, until].
  [[nodiscard]] std::optional<Instant> latest(Instant after, Instant until) const;

 private:
  pg::TimeZone zone_;
  cron::Timetable timetable_;
};

// As in 2026-01-01T00:00:00Z.
std::string iso_8601(Instant tick);

}  // namespace capstan::schedule
