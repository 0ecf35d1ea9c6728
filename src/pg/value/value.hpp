// Conversions between SQL values and C++ types. Text, bytes and JSON point into the current memory context.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/error.hpp"
#include "core/lease.hpp"
#include "core/place.hpp"
#include "core/time.hpp"
#include "pg/memory.hpp"

namespace capstan::pg {

using RawDatum = uintptr_t;
using Text = std::string_view;

enum class Type : uint32_t {
  none = 0,
  boolean = 16,
  bytea = 17,
  character = 18,
  int8 = 20,
  int4 = 23,
  text = 25,
  oid = 26,
  float8 = 701,
  timestamptz = 1184,
  interval = 1186,
  uuid = 2950,
  jsonb = 3802,
};

Type array_type(Type element);

struct Value {
  RawDatum datum = 0;
  bool is_null = true;
  Type type = Type::none;
};

// A jsonb value. One read from a Row may still be in the TOAST table: see detached() in json.hpp.
struct Json {
  RawDatum datum = 0;
};

// Specialised for each C++ type that has an SQL type: type(), encode(value) and decode(datum).
template <class T>
struct Codec;

template <class T, Type kType>
struct IntegerCodec {
  static constexpr Type type() { return kType; }
  static RawDatum encode(T value) { return static_cast<RawDatum>(value); }
  static T decode(RawDatum datum) { return static_cast<T>(datum); }
};

template <class T, Type kType>
struct WordCodec {
  static constexpr Type type() { return kType; }
  static RawDatum encode(T value) { return std::bit_cast<RawDatum>(value); }
  static T decode(RawDatum datum) { return std::bit_cast<T>(datum); }
};

template <class T, Type kType>
struct AllocatingCodec {
  static constexpr Type type() { return kType; }
  static RawDatum encode(const T& value);
  static T decode(RawDatum datum);
};
// Declared, since this folder uses them before it defines them.
template <>
RawDatum AllocatingCodec<Text, Type::text>::encode(const Text& value);
template <>
Text AllocatingCodec<Text, Type::text>::decode(RawDatum datum);

// clang-format off
template <> struct Codec<bool> : IntegerCodec<bool, Type::boolean> {};
template <> struct Codec<char> : IntegerCodec<char, Type::character> {};
template <> struct Codec<int32_t> : IntegerCodec<int32_t, Type::int4> {};
template <> struct Codec<uint32_t> : IntegerCodec<uint32_t, Type::oid> {};
template <> struct Codec<int64_t> : IntegerCodec<int64_t, Type::int8> {};
template <> struct Codec<double> : WordCodec<double, Type::float8> {};
template <> struct Codec<Instant> : WordCodec<Instant, Type::timestamptz> {};
template <> struct Codec<Json> : WordCodec<Json, Type::jsonb> {};
template <> struct Codec<Duration> : AllocatingCodec<Duration, Type::interval> {};
template <> struct Codec<Text> : AllocatingCodec<Text, Type::text> {};
template <> struct Codec<Bytes> : AllocatingCodec<Bytes, Type::bytea> {};
template <> struct Codec<Lease> : AllocatingCodec<Lease, Type::uuid> {};
template <> struct Codec<Place> : AllocatingCodec<Place, Type::bytea> {};
template <> struct Codec<std::string> : Codec<Text> {};
template <> struct Codec<const char*> : Codec<Text> {};
template <size_t kSize> struct Codec<char[kSize]> : Codec<Text> {};
// clang-format on

template <class T>
struct Codec<std::optional<T>> : Codec<T> {};

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <class T>
Value to_value(const T& value) {
  if constexpr (std::is_same_v<T, Value>) {
    return value;
  } else if constexpr (std::is_same_v<T, std::nullopt_t>) {
    return {};
  } else if constexpr (kIsOptional<T>) {
    return value ? to_value(*value) : Value{.type = Codec<T>::type()};
  } else {
    return {.datum = Codec<T>::encode(value), .is_null = false, .type = Codec<T>::type()};
  }
}

[[noreturn]] void throw_unexpected_null();

template <class T>
T from_value(const Value& value) {
  if (value.is_null) {
    if constexpr (kIsOptional<T>) {
      return std::nullopt;
    } else {
      throw_unexpected_null();
    }
  }
  return T{Codec<T>::decode(value.datum)};
}

RawDatum encode_array(std::span<const Value> elements, Type element_type);
Vector<Value> decode_array(RawDatum array);
// 1 for an empty array.
int first_subscript(RawDatum array);

// One-dimensional arrays. Use std::optional elements where they may be NULL.
template <class T>
struct Codec<Vector<T>> {
  static Type type() { return array_type(Codec<T>::type()); }

  static RawDatum encode(const Vector<T>& items) {
    Vector<Value> elements;
    elements.reserve(items.size());
    for (const T& item : items) elements.push_back(to_value(item));
    return encode_array({elements.data(), elements.size()}, Codec<T>::type());
  }

  static Vector<T> decode(RawDatum array) {
    Vector<T> items;
    for (const Value& element : decode_array(array)) items.push_back(from_value<T>(element));
    return items;
  }
};

}  // namespace capstan::pg
