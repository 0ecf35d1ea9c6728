// Drawing from one of the extension's sequences, whatever the caller's privileges, and without changing lastval().
#pragma once

#include <cstdint>
#include <span>

#include "core/function_ref.hpp"

namespace capstan::pg {

class Sequence : Pinned {
 public:
  explicit constexpr Sequence(const char* name) : name_(name) {}
  int64_t next();
  // Takes the lock that fill needs, so that fill itself waits for no transaction.
  void prepare_to_draw();
  // In rising order.
  void fill(std::span<int64_t> values);
  // By any session. Zero before the first.
  int64_t last_drawn();

 private:
  uint32_t oid();

  const char* name_;
  uint32_t extension_ = 0;
  uint32_t oid_ = 0;
  int latest_buffer_ = 0;
};

}  // namespace capstan::pg
