// What the calls that return a page of jobs or of workflows have in common.
#pragma once

#include "pg/call/call.hpp"
#include "queue/listing/walk.hpp"

namespace capstan::queue {

// It takes the call's last three arguments, and writes its rows, each of which begins with cursor, payload_bytes and
// truncated.
class Page : Pinned {
 public:
  Page(pg::Call& call, pg::Text identity, pg::Text max_argument);

  Walk& walk() { return walk_; }

  // A value for the row that is added next, within max_payload_bytes.
  pg::Value excerpt(std::optional<pg::Json> value);
  void add_row(std::optional<pg::Json> payload, std::initializer_list<pg::Value> columns);
  // If the walk has spent its budget, adds a row that has only a cursor.
  void finish();

 private:
  pg::Call& call_;
  std::optional<pg::Text> after_;
  Walk walk_;
  std::optional<int32_t> max_bytes_;
  bool is_truncated_ = false;
};

}  // namespace capstan::queue
