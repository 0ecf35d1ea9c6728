// Prometheus' text format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace capstan::monitor {

class Labels {
 public:
  [[nodiscard]] Labels with(std::string_view name, std::string_view value) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// The format wants all samples of a family together, after its heading.
class Exposition {
 public:
  void start_family(std::string_view name, std::string_view type, std::string_view help);

  // The suffix names a part of a histogram.
  void add(const Labels& labels, std::string_view number, std::string_view suffix = {});

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string family_;
  std::string text_;
};

// The shortest text that reads back as the same number.
std::string number(double value);
std::string number(uint64_t value);

}  // namespace capstan::monitor
