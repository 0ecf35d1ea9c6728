#include "monitor/exposition.hpp"

#include <array>
#include <charconv>

#include "core/error.hpp"

namespace capstan::monitor {

Labels Labels::with(std::string_view name, std::string_view value) const {
  Labels longer = *this;
  std::string& text = longer.text_;
  text += concat(text.empty() ? "" : ",", name, "=\"");
  for (const char byte : value) {
    if (byte == '\\' || byte == '"' || byte == '\n') text += '\\';
    text += byte == '\n' ? 'n' : byte;
  }
  text += '"';
  return longer;
}

void Exposition::start_family(std::string_view name, std::string_view type, std::string_view help) {
  family_ = concat("capstan_", name);
  text_ += concat("# HELP ", family_, " ", help, "\n# TYPE ", family_, " ", type, "\n");
}

void Exposition::add(const Labels& labels, std::string_view number, std::string_view suffix) {
  const std::string braced = labels.text().empty() ? "" : concat("{", labels.text(), "}");
  text_ += concat(family_, suffix, braced, " ", number, "\n");
}

std::string number(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

std::string number(uint64_t value) { return std::to_string(value); }

}  // namespace capstan::monitor
