#include "core/topic.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace capstan {
namespace {

// Words of one letter, so that the definition can be written on characters.
bool by_definition(std::string_view pattern, std::string_view topic) {
  if (pattern.empty()) return topic.empty();
  if (pattern[0] == '#')
    return by_definition(pattern.substr(1), topic) || (!topic.empty() && by_definition(pattern, topic.substr(1)));
  return !topic.empty() && (pattern[0] == '*' || pattern[0] == topic[0]) &&
         by_definition(pattern.substr(1), topic.substr(1));
}

std::vector<std::string> all_up_to(size_t length, std::string_view letters) {
  std::vector<std::string> all(1);
  for (size_t i = 0; all[i].size() < length; ++i) {
    for (const char letter : letters) all.push_back(all[i] + letter);
  }
  all.erase(all.begin());
  return all;
}

std::string dotted(std::string_view letters) {
  std::string text;
  for (const char letter : letters) text += text.empty() ? std::string{letter} : std::string{'.', letter};
  return text;
}

TEST(Topic, EveryShortPatternMatchesAsDefined) {
  for (const std::string& pattern : all_up_to(5, "ab*#")) {
    for (const std::string& topic : all_up_to(5, "ab")) {
      const bool matches = by_definition(pattern, topic);
      ASSERT_EQ(topic_matches(dotted(pattern), dotted(topic)), matches) << pattern << " " << topic;
      ASSERT_TRUE(!matches || dotted(topic).starts_with(literal_prefix(dotted(pattern)))) << pattern << " " << topic;
    }
  }
}

TEST(Topic, ManyHashesDoNotBacktrackWithoutEnd) {
  EXPECT_FALSE(topic_matches(dotted(std::string(120, '#') + "b"), dotted(std::string(120, 'a'))));
}

}  // namespace
}  // namespace capstan
