#include "core/topic.hpp"

#include <algorithm>
#include <vector>

namespace capstan {
namespace {

constexpr std::string_view kWildcards = "*#";

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.')) {
    words.push_back(text.substr(0, dot));
    text.remove_prefix(dot + 1);
  }
  words.push_back(text);
  return words;
}

}  // namespace

std::optional<std::string_view> topic_fault(std::string_view topic) {
  if (topic.find_first_of(kWildcards) != std::string_view::npos) return "must not contain * or #";
  return pattern_fault(topic);
}

std::optional<std::string_view> pattern_fault(std::string_view pattern) {
  for (const std::string_view word : words_of(pattern)) {
    if (word.empty()) return "must not have an empty word";
    if (word.size() > 1 && word.find_first_of(kWildcards) != std::string_view::npos)
      return "must have each * and # as a word of its own";
  }
  return std::nullopt;
}

std::string_view literal_prefix(std::string_view pattern) {
  const size_t wildcard = pattern.find_first_of(kWildcards);
  return wildcard == std::string_view::npos ? pattern : pattern.substr(0, std::max<size_t>(wildcard, 1) - 1);
}

// On a mismatch only the latest # need take one more word, so no pattern takes more than quadratic time.
bool topic_matches(std::string_view pattern, std::string_view topic) {
  const std::vector<std::string_view> wanted = words_of(pattern);
  const std::vector<std::string_view> words = words_of(topic);
  size_t next = 0;
  std::optional<size_t> after_hash;
  size_t taken_by_hash = 0;
  for (size_t word = 0; word < words.size();) {
    if (next < wanted.size() && wanted[next] == "#") {
      after_hash = ++next;
      taken_by_hash = word;
    } else if (next < wanted.size() && (wanted[next] == "*" || wanted[next] == words[word])) {
      ++next;
      ++word;
    } else if (after_hash) {
      next = *after_hash;
      word = ++taken_by_hash;
    } else {
      return false;
    }
  }
  while (next < wanted.size() && wanted[next] == "#") ++next;
  return next == wanted.size();
}

}  // namespace capstan
