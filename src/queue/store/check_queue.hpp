// The check of an argument that names a queue: required(call, "queue", check_queue).
#pragma once

#include "access/reach.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {

inline void check_queue(Text argument, Text value) {
  check_name(argument, value);
  access::require(value);
}

}  // namespace capstan::queue
