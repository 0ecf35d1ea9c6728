// Entry points: typed arguments in, typed rows out.
//
//   CAPSTAN_FUNCTION(queue_ack) {
//     const auto lease = call.required<Lease>("lease");
//     call.returns(ack(lease));
//   }
//
// is declared in SQL with AS 'MODULE_PATHNAME', 'capstan_queue_ack' LANGUAGE C, and never STRICT.
#pragma once

#include <array>

#include "pg/value/value.hpp"

struct FunctionCallInfoBaseData;
struct RelationData;
struct Tuplestorestate;

namespace capstan::pg {

template <class T>
inline constexpr bool kIsVector = false;
template <class T>
inline constexpr bool kIsVector<Vector<T>> = true;

// What happens before an entry point's body. The server has checked the caller's access by then.
enum class Frame {
  activating,  // as below, and the call puts the database in use, unless its transaction is read-only
  full,        // as below, and the background worker is started if the database is in use
  passive,     // the installation is checked
  bare,
};

class Call : Pinned {
 public:
  explicit Call(FunctionCallInfoBaseData* info) : info_(info) {}

  // Each of these takes the next argument. The name is for errors, and capstan.self_checks compares it with SQL's.
  // An array is a Vector. It has one dimension, at most 100,000 items, and NULLs only where its items are optional.
  template <class T>
  std::optional<T> optional(Text name) {
    const Value value = next_argument(name, Codec<T>::type);
    if constexpr (kIsVector<T>) {
      if (!value.is_null) check_array(name, value.datum, kIsOptional<typename T::value_type>);
    }
    return from_value<std::optional<T>>(value);
  }

  template <class T>
  T required(Text name) {
    std::optional<T> value = optional<T>(name);
    if (!value) throw_null_argument(name);
    return *std::move(value);
  }

  // For an argument with a default: drivers send NULL for what their caller left out.
  template <class T>
  T defaulted(Text name, T fallback) {
    return optional<T>(name).value_or(fallback);
  }

  // The next argument, without taking it.
  [[nodiscard]] Value peek(Text name) const;
  void skip() { ++next_; }
  // Makes this argument the next. It reads the catalog, so it is not for a hot path.
  void seek(Text name);

  template <class T>
  void returns(const T& value) {
    set_result(to_value(value));
  }

  // For a function or procedure with several OUT arguments, or of a composite type.
  template <class... Columns>
  void returns_row(const Columns&... columns) {
    set_result_row(std::array<Value, sizeof...(Columns)>{to_value(columns)...});
  }

  // For a function that returns a set. The row is copied at once.
  template <class... Columns>
  void add_row(const Columns&... columns) {
    add_values(std::array<Value, sizeof...(Columns)>{to_value(columns)...});
  }
  void add_values(std::span<const Value> columns);
  [[nodiscard]] size_t result_columns() const;
  void set_result_row(std::span<const Value> columns);

  // Whether this is a CALL outside a transaction block, which may commit.
  [[nodiscard]] bool may_commit() const;

  // The table whose trigger this call is.
  [[nodiscard]] RelationData* trigger_table() const;

  [[nodiscard]] FunctionCallInfoBaseData* info() const { return info_; }

  void start();
  RawDatum finish();

 private:
  Value next_argument(Text name, Type (*type)());
  void check_declaration(Text name, Type type) const;
  void set_result(const Value& value) { result_ = value; }
  static void check_array(Text name, RawDatum array, bool allow_nulls);
  [[noreturn]] static void throw_null_argument(Text name);

  FunctionCallInfoBaseData* info_;
  int next_ = 0;
  Value result_{.is_null = false};
  Tuplestorestate* rows_ = nullptr;
};

inline constexpr size_t kMaxBatch = 100000;

RawDatum run_entry_point(FunctionCallInfoBaseData* info, Frame frame, void (*body)(Call&));

}  // namespace capstan::pg

#define CAPSTAN_EXPORT extern "C" __attribute__((visibility("default")))

#define CAPSTAN_FUNCTION(name) CAPSTAN_ENTRY_POINT(name, ::capstan::pg::Frame::full)

// For a call that makes, takes or waits for work.
#define CAPSTAN_ACTIVATING_FUNCTION(name) CAPSTAN_ENTRY_POINT(name, ::capstan::pg::Frame::activating)

#define CAPSTAN_ENTRY_POINT(name, frame)                                                  \
  static void name##_body(::capstan::pg::Call& call);                                     \
  CAPSTAN_EXPORT const int* pg_finfo_capstan_##name() {                                   \
    static const int calling_convention = 1;                                              \
    return &calling_convention;                                                           \
  }                                                                                       \
  CAPSTAN_EXPORT ::capstan::pg::RawDatum capstan_##name(FunctionCallInfoBaseData* info) { \
    return ::capstan::pg::run_entry_point(info, frame, name##_body);                      \
  }                                                                                       \
  static void name##_body([[maybe_unused]] ::capstan::pg::Call& call)
