#include "core/cause.hpp"

#include <gtest/gtest.h>

namespace capstan {
namespace {

TEST(Cause, TheHeadlineIsTheFirstLineWithText) {
  EXPECT_EQ(headline_of("\n Error: no route \r\n    at send (mail.js:1)"), "Error: no route");
  EXPECT_EQ(headline_of(" \n"), "");
}

TEST(Cause, OfChainedTracebacksTheLastExceptionIsTheHeadline) {
  EXPECT_EQ(headline_of("Traceback (most recent call last):\n  File a\nKeyError: 1\n\nDuring handling:\n\n"
                        "Traceback (most recent call last):\n  File b\nValueError: 2\nmore"),
            "ValueError: 2");
  EXPECT_EQ(headline_of("Traceback (most recent call last):\n  File a"), "Traceback (most recent call last):");
}

TEST(Cause, APatternHidesEachWordWithADigit) {
  EXPECT_EQ(pattern_of("cus_9x at 10.0.0.7: abcd-1f2e été"), "# at #.#.#.#: # été");
}

}  // namespace
}  // namespace capstan
