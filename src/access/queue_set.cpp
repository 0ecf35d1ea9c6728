#include "access/queue_set.hpp"

#include <algorithm>

#include "pg/catalog/privileges.hpp"

namespace capstan::access {
namespace {

std::string as_like_pattern(pg::Text pattern) {
  std::string like;
  // In a server encoding, no byte of a longer character is ASCII.
  for (const char byte : pattern) {
    if (byte == '\\' || byte == '%' || byte == '_') like += '\\';
    like += byte == '*' ? '%' : byte;
  }
  return like;
}

}  // namespace

QueueSet::QueueSet(const pg::Vector<pg::Text>& patterns) : patterns_(patterns.begin(), patterns.end()) {
  for (const pg::Text pattern : patterns) {
    like_patterns_.push_back(as_like_pattern(pattern));
    is_all_ |= pattern == "*";
  }
}

bool QueueSet::search(pg::Text queue) const {
  const bool found = std::ranges::count(patterns_, queue) > 0 ||
                     std::ranges::any_of(like_patterns_, [&](pg::Text like) { return pg::is_like(queue, like); });
  if (found) last_found_ = queue;
  return found;
}

}  // namespace capstan::access
