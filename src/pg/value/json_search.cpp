#include "pg/value/json_search.hpp"

#include <string>

#include "pg/server.hpp"
#include "pg/value/json.hpp"

extern "C" {
#include <utils/fmgrprotos.h>
#include <utils/jsonb.h>
}

namespace capstan::pg {
namespace {

Text string_of(const JsonbValue& value) { return {value.val.string.val, static_cast<size_t>(value.val.string.len)}; }

JsonType type_of(const JsonbValue& value) {
  if (value.type == jbvNull) return JsonType::null;
  if (value.type == jbvString) return JsonType::string;
  if (value.type == jbvNumeric) return JsonType::number;
  return value.type == jbvBool ? JsonType::boolean : JsonType::container;
}

}  // namespace

Vector<JsonMember> members_of(Json object) {
  Vector<JsonMember> members;
  JsonbIterator* iterator = guard([&] { return JsonbIteratorInit(&DatumGetJsonbP(object.datum)->root); });
  JsonbValue value;
  while (const JsonbIteratorToken token = guard([&] { return JsonbIteratorNext(&iterator, &value, true); })) {
    if (token == WJB_KEY) members.emplace_back().key = string_of(value);
    if (token != WJB_VALUE) continue;
    JsonMember& member = members.back();
    member.type = type_of(value);
    member.value = {guard([&] { return PointerGetDatum(JsonbValueToJsonb(&value)); })};
    if (member.type != JsonType::container)
      member.text = member.type == JsonType::string ? string_of(value) : json_text(member.value);
  }
  return members;
}

bool json_contains(Json whole, Json part) {
  return guard([&] { return DatumGetBool(DirectFunctionCall2(jsonb_contains, whole.datum, part.datum)); });
}

Instant parse_instant(Text text) {
  const std::string terminated(text);
  return Codec<Instant>::decode(guard([&] {
    return DirectFunctionCall3(timestamptz_in, CStringGetDatum(terminated.c_str()), ObjectIdGetDatum(InvalidOid),
                               Int32GetDatum(-1));
  }));
}

}  // namespace capstan::pg
