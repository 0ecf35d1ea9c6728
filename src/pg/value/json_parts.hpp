// Looking into jsonb values, and making scalar ones.
#pragma once

#include "pg/value/value.hpp"

namespace capstan::pg {

// No jsonb array or object can be larger.
inline constexpr size_t kMaxJsonSize = 0x0FFFFFFF;

// Its size in bytes once decompressed. The value is not read.
size_t expanded_size(Json json);

Json json_scalar(Text text);
Json json_scalar(int64_t number);
int64_t json_integer(Json number);

// Nothing unless the value is an object with a string under that key.
std::optional<Text> json_string_member(Json object, Text key);
// Likewise for a number.
std::optional<int64_t> json_integer_member(Json object, Text key);
// Empty unless the value is an array.
Vector<Json> json_items(Json array);

// Raises 22P02 unless the text is JSON.
Json parse_json(Text text);

}  // namespace capstan::pg
