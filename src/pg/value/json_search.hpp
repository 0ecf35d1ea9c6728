// Taking a jsonb object apart, and searching in jsonb values.
#pragma once

#include "pg/value/value.hpp"

namespace capstan::pg {

enum class JsonType { null, string, number, boolean, container };

struct JsonMember {
  Text key;
  JsonType type = JsonType::null;
  Json value;
  // Of a scalar, without quotes.
  Text text;
};

Vector<JsonMember> members_of(Json object);

// As the operator @>.
bool json_contains(Json whole, Json part);

// As a cast to timestamptz.
Instant parse_instant(Text text);

}  // namespace capstan::pg
