// The queues that some patterns name. In a pattern, * stands for any text, and nothing else is special.
#pragma once

#include <string>
#include <vector>

#include "pg/value/value.hpp"

namespace capstan::access {

class QueueSet {
 public:
  explicit QueueSet(const pg::Vector<pg::Text>& patterns);

  [[nodiscard]] bool is_all() const { return is_all_; }
  // Given a pattern, it says whether the set has every queue that the pattern names.
  [[nodiscard]] bool has(pg::Text queue) const { return is_all_ || queue == last_found_ || search(queue); }

  [[nodiscard]] pg::Vector<pg::Text> patterns() const { return {patterns_.begin(), patterns_.end()}; }
  // The same, for SQL's LIKE.
  [[nodiscard]] pg::Vector<pg::Text> like_patterns() const { return {like_patterns_.begin(), like_patterns_.end()}; }

 private:
  bool search(pg::Text queue) const;

  std::vector<std::string> patterns_;
  std::vector<std::string> like_patterns_;
  bool is_all_ = false;
  mutable std::optional<std::string> last_found_;
};

}  // namespace capstan::access
