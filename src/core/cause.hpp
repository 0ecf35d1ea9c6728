// Telling which errors have the same cause.
#pragma once

#include <string>
#include <string_view>

namespace capstan {

// The line that says what went wrong: the first, or the exception's line of a Python traceback.
std::string_view headline_of(std::string_view error);

// The headline with # for each word that has a digit, such as an id, an address or a time.
std::string pattern_of(std::string_view headline);

}  // namespace capstan
