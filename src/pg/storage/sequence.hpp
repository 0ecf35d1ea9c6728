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
  // In rising order.
  void fill(std::span<int64_t> values);
  // Takes the lock that a draw needs, so that the draw itself will not wait.
  void prepare_to_draw();
  // By any session. Zero before the first.
  int64_t last_drawn();

 private:
  uint32_t oid();

  const char* name_;
  uint32_t extension_ = 0;
  uint32_t oid_ = 0;
};

}  // namespace capstan::pg
