#include "pg/value/json_parts.hpp"

#include "pg/server.hpp"

extern "C" {
#include <access/detoast.h>
#include <utils/fmgrprotos.h>
#include <utils/jsonb.h>
#include <utils/numeric.h>
}

namespace capstan::pg {
namespace {

const JsonbValue* find_member(Json object, Text key, jbvType type) {
  const JsonbValue* member = guard([&] {
    Jsonb* expanded = DatumGetJsonbP(object.datum);
    return JB_ROOT_IS_OBJECT(expanded)
               ? getKeyJsonValueFromContainer(&expanded->root, key.data(), static_cast<int>(key.size()), nullptr)
               : nullptr;
  });
  return member != nullptr && member->type == type ? member : nullptr;
}

}  // namespace

size_t expanded_size(Json json) { return toast_raw_datum_size(json.datum); }

Json json_scalar(Text text) {
  JsonbValue value{};
  value.type = jbvString;
  value.val.string.val = const_cast<char*>(text.data());
  value.val.string.len = static_cast<int>(text.size());
  return {guard([&] { return PointerGetDatum(JsonbValueToJsonb(&value)); })};
}

Json json_scalar(int64_t number) {
  return {guard([&] {
    JsonbValue value{};
    value.type = jbvNumeric;
    value.val.numeric = int64_to_numeric(number);
    return PointerGetDatum(JsonbValueToJsonb(&value));
  })};
}

int64_t json_integer(Json number) {
  return guard([&] { return DatumGetInt64(DirectFunctionCall1(jsonb_int8, number.datum)); });
}

std::optional<Text> json_string_member(Json object, Text key) {
  const JsonbValue* member = find_member(object, key, jbvString);
  if (member == nullptr) return std::nullopt;
  return Text(member->val.string.val, static_cast<size_t>(member->val.string.len));
}

std::optional<int64_t> json_integer_member(Json object, Text key) {
  const JsonbValue* member = find_member(object, key, jbvNumeric);
  if (member == nullptr) return std::nullopt;
  return guard([&] { return DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(member->val.numeric))); });
}

Vector<Json> json_items(Json array) {
  Jsonb* expanded = guard([&] { return DatumGetJsonbP(array.datum); });
  Vector<Json> items;
  if (!JB_ROOT_IS_ARRAY(expanded) || JB_ROOT_IS_SCALAR(expanded)) return items;
  for (uint32 i = 0; i < JB_ROOT_COUNT(expanded); ++i) {
    items.push_back(
        {guard([&] { return PointerGetDatum(JsonbValueToJsonb(getIthJsonbValueFromContainer(&expanded->root, i))); })});
  }
  return items;
}

Json parse_json(Text text) {
  return {guard([&] { return DirectFunctionCall1(jsonb_in, CStringGetDatum(pnstrdup(text.data(), text.size()))); })};
}

}  // namespace capstan::pg
