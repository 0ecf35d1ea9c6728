#include "core/cause.hpp"

#include <algorithm>

namespace capstan {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Hyphens keep a UUID in one word, though a part of it may have no digit.
bool is_in_word(char byte) {
  return is_digit(byte) || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '-' || byte == '_';
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(0, line.find_last_not_of(kSpaces) + 1);
}

}  // namespace

std::string_view headline_of(std::string_view error) {
  error.remove_prefix(std::min(error.find_first_not_of(kSpaces), error.size()));
  std::string_view headline = take_line(error);
  // Of chained tracebacks, the last is of the exception that was raised.
  for (bool in_frames = headline.starts_with("Traceback ("); in_frames && !error.empty();) {
    const std::string_view line = take_line(error);
    if (line.empty() || line.front() == ' ') continue;
    headline = line;
    const size_t next = error.find("\nTraceback (");
    in_frames = next != std::string_view::npos;
    if (in_frames) error.remove_prefix(std::min(error.find('\n', next + 1), error.size()));
  }
  return headline;
}

std::string pattern_of(std::string_view headline) {
  std::string pattern;
  while (!headline.empty()) {
    const auto length = static_cast<size_t>(std::ranges::find_if_not(headline, is_in_word) - headline.begin());
    const std::string_view word = headline.substr(0, std::max<size_t>(length, 1));
    pattern += std::ranges::any_of(word, is_digit) ? "#" : word;
    headline.remove_prefix(word.size());
  }
  return pattern;
}

}  // namespace capstan
