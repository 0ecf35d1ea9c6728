// Reads the text of a cron expression.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string_view>
#include <variant>

#include "core/cron_calendar.hpp"

namespace capstan::cron {

class SyntaxError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// `@every`: ticks at each multiple of the period since the Unix epoch.
using Period = std::chrono::seconds;
using Rule = std::variant<Calendar, Period>;

// Throws SyntaxError, naming the field at fault, for text that is malformed or would never fire.
Rule parse(std::string_view text);

}  // namespace capstan::cron
