// Who called the entry point that is running.
#pragma once

#include <cstdint>
#include <memory>

#include "core/function_ref.hpp"

namespace capstan::pg {

// Each entry point's frame has one.
class Caller : Pinned {
 public:
  Caller(uint32_t called_function, uint32_t calling_role) : function(called_function), role(calling_role) {
    innermost_ = this;
  }
  ~Caller() { innermost_ = outer; }

  // Null in a background process's own work.
  static Caller* current() { return innermost_; }

  uint32_t function;
  // SQL's current_user.
  uint32_t role;
  // The entry point whose Statement made this call, if any.
  Caller* outer = innermost_;
  // What src/access has found out, so that one call gets one answer.
  std::shared_ptr<const void> rights;

 private:
  static inline Caller* innermost_ = nullptr;
};

}  // namespace capstan::pg
