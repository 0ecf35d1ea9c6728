#include "core/cron_parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace capstan::cron {
namespace {

using std::string;
using std::string_view;

constexpr string_view kBlanks = " \t\r\n";
constexpr string_view kDigits = "0123456789";
constexpr string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

constexpr std::array<string_view, 12> kMonthNames{"january",   "february", "march",    "april",
                                                  "may",       "june",     "july",     "august",
                                                  "september", "october",  "november", "december"};
constexpr std::array<string_view, 7> kDayNames{"sunday",   "monday", "tuesday", "wednesday",
                                               "thursday", "friday", "saturday"};

struct Field {
  string_view name;
  int lowest;
  int highest;
  std::span<const string_view> value_names = {};
};

constexpr Field kSecond{"second", 0, 59};
constexpr Field kMinute{"minute", 0, 59};
constexpr Field kHour{"hour", 0, 23};
constexpr Field kDay{"day of month", 1, 31};
constexpr Field kMonth{"month", 1, 12, kMonthNames};
constexpr Field kWeekday{"day of week", 0, 7, kDayNames};
constexpr int kSaturday = 6;
constexpr int kSecondSunday = 7;

constexpr std::array<std::pair<string_view, string_view>, 7> kShorthands{{{"@yearly", "0 0 1 1 *"},
                                                                          {"@annually", "0 0 1 1 *"},
                                                                          {"@monthly", "0 0 1 * *"},
                                                                          {"@weekly", "0 0 * * 0"},
                                                                          {"@daily", "0 0 * * *"},
                                                                          {"@midnight", "0 0 * * *"},
                                                                          {"@hourly", "0 * * * *"}}};

// Any prefix of a unit's name stands for it: "s", "sec", "second".
constexpr std::array<std::pair<string_view, Period>, 8> kUnits{{{"seconds", std::chrono::seconds{1}},
                                                                {"secs", std::chrono::seconds{1}},
                                                                {"minutes", std::chrono::minutes{1}},
                                                                {"mins", std::chrono::minutes{1}},
                                                                {"hours", std::chrono::hours{1}},
                                                                {"hrs", std::chrono::hours{1}},
                                                                {"days", std::chrono::days{1}},
                                                                {"weeks", std::chrono::weeks{1}}}};
constexpr Period kLongestPeriod = std::chrono::days{36'500};

string quoted(string_view text) { return '"' + string{text} + '"'; }

[[noreturn]] void refuse(const Field& field, const string& problem) {
  throw SyntaxError{string{field.name} + " field: " + problem};
}

string ascii_lower(string_view text) {
  string lower{text};
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

string_view take(string_view& text, size_t length) {
  const string_view taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

string_view take_while(string_view& text, string_view allowed) { return take(text, text.find_first_not_of(allowed)); }

std::vector<string_view> words_of(string_view text) {
  std::vector<string_view> words;
  for (take_while(text, kBlanks); !text.empty(); take_while(text, kBlanks)) {
    words.push_back(take(text, text.find_first_of(kBlanks)));
  }
  return words;
}

// A number too large for the type reads as the largest, which every caller refuses as out of range.
std::optional<int> number_of(string_view text) {
  if (text.empty() || text.find_first_not_of(kDigits) != string_view::npos) return std::nullopt;
  int number = INT32_MAX;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int value_of(const Field& field, string_view text) {
  if (text.empty()) refuse(field, "a value is missing");
  const auto named = std::find_if(field.value_names.begin(), field.value_names.end(),
                                  [&](string_view name) { return text.size() >= 3 && name.starts_with(text); });
  if (named != field.value_names.end()) return field.lowest + static_cast<int>(named - field.value_names.begin());

  const auto number = number_of(text);
  if (!number || *number < field.lowest || *number > field.highest) {
    refuse(field, quoted(text) + " is not " + (field.value_names.empty() ? "" : "a name or ") + "a number from " +
                      std::to_string(field.lowest) + " to " + std::to_string(field.highest));
  }
  return *number;
}

int step_of(const Field& field, string_view text) {
  const int longest = field.highest - field.lowest + 1;
  const auto step = number_of(text);
  if (!step || *step < 1 || *step > longest) {
    refuse(field, "step " + quoted(text) + " is not a number from 1 to " + std::to_string(longest) +
                      " (@every takes any period)");
  }
  return *step;
}

// One item of a list: `*`, `a` or `a-b`, with or without `/step`.
ValueSet values_of_item(const Field& field, string_view item) {
  const bool is_weekday = &field == &kWeekday;
  const string_view range = take(item, item.find('/'));
  const bool has_step = !item.empty();

  int first = field.lowest;
  int last = is_weekday ? kSaturday : field.highest;
  if (const size_t dash = range.find('-'); dash != string_view::npos) {
    first = value_of(field, range.substr(0, dash));
    last = value_of(field, range.substr(dash + 1));
    if (is_weekday && last == 0 && first > 0) last = kSecondSunday;
    if (is_weekday && first == kSecondSunday && last < first) first = 0;
    if (first > last) refuse(field, "range " + quoted(range) + " runs backwards (write it as a list of two ranges)");
  } else if (range != "*") {
    first = value_of(field, range);
    last = has_step ? std::max(first, last) : first;
  }

  const int step = has_step ? step_of(field, item.substr(1)) : 1;
  ValueSet values;
  for (int value = first; value <= last; value += step) values.set(is_weekday ? value % kSecondSunday : value);
  return values;
}

// `last_day` is given for the one field that takes `L`.
ValueSet values_of(const Field& field, string_view list, bool* last_day = nullptr) {
  ValueSet values;
  do {
    const string_view item = take(list, list.find(','));
    if (last_day != nullptr && item == "l") {
      *last_day = true;
    } else {
      values |= values_of_item(field, item);
    }
  } while (!take(list, 1).empty());
  return values;
}

Calendar parse_calendar(string_view text) {
  auto words = words_of(text);
  if (words.size() == 5) words.insert(words.begin(), "0");
  if (words.size() != 6) {
    throw SyntaxError{"expected 5 fields (minute, hour, day of month, month, day of week) or 6 with seconds first, " +
                      ("found " + std::to_string(words.size()))};
  }
  const string_view hours = words[2];
  const string_view days = words[3] == "?" ? "*" : words[3];
  const string_view weekdays = words[5] == "?" ? "*" : words[5];

  Calendar calendar;
  calendar.seconds = values_of(kSecond, words[0]);
  calendar.minutes = values_of(kMinute, words[1]);
  calendar.hours = values_of(kHour, hours);
  calendar.days = values_of(kDay, days, &calendar.last_day_of_month);
  calendar.months = values_of(kMonth, words[4]);
  calendar.weekdays = values_of(kWeekday, weekdays);
  calendar.either_day_suffices = !days.starts_with('*') && !weekdays.starts_with('*');
  calendar.fixed_hours = !hours.starts_with('*');
  if (!calendar.first_match(WallTime{})) {
    refuse(kDay, quoted(days) + " never occurs in month " + quoted(words[4]) + ", so the expression never fires");
  }
  return calendar;
}

Period parse_period(string_view text) {
  Period period{0};
  for (take_while(text, kBlanks); !text.empty(); take_while(text, kBlanks)) {
    const auto count = number_of(take_while(text, kDigits));
    take_while(text, kBlanks);
    const string_view unit_name = take_while(text, kLetters);
    const auto* unit = std::find_if(kUnits.begin(), kUnits.end(),
                                    [&](const auto& known) { return known.first.starts_with(unit_name); });
    if (!count || unit_name.empty() || unit == kUnits.end()) {
      throw SyntaxError{R"(@every takes whole numbers with the units s, m, h, d or w, as in "@every 1h30m")"};
    }
    period += *count * unit->second;
    if (period > kLongestPeriod) throw SyntaxError{"@every takes a period of at most 36500 days"};
  }
  if (period == Period{0}) throw SyntaxError{R"(@every takes a period of at least one second, as in "@every 90s")"};
  return period;
}

}  // namespace

Rule parse(string_view text) {
  const string lower = ascii_lower(text);
  string_view rest = lower;
  take_while(rest, kBlanks);
  if (!rest.starts_with('@')) return parse_calendar(rest);

  const string_view keyword = take(rest, rest.find_first_of(kBlanks));
  if (keyword == "@every") return parse_period(rest);
  for (const auto& [shorthand, fields] : kShorthands) {
    if (keyword != shorthand) continue;
    if (!words_of(rest).empty()) throw SyntaxError{"nothing may follow " + string{shorthand}};
    return parse_calendar(fields);
  }
  throw SyntaxError{quoted(keyword) +
                    " is not one of @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly and @every"};
}

}  // namespace capstan::cron
