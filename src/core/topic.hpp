// Topics, and the patterns that match them. Words are separated by dots; * is one word, and # is any number.
#pragma once

#include <optional>
#include <string_view>

namespace capstan {

// What is wrong with it, as the end of a sentence that begins with its name.
std::optional<std::string_view> topic_fault(std::string_view topic);
std::optional<std::string_view> pattern_fault(std::string_view pattern);

// The words before the first wildcard, with which every matching topic begins. It is stored.
std::string_view literal_prefix(std::string_view pattern);

bool topic_matches(std::string_view pattern, std::string_view topic);

}  // namespace capstan
