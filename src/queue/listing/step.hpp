// What the calls that act on all that match, a step at a time, have in common.
#pragma once

#include "pg/call/call.hpp"
#include "queue/listing/walk.hpp"

namespace capstan::queue {

// A call's last three arguments.
struct BulkStep {
  BulkStep(pg::Call& call, pg::Text max_argument);

  std::optional<pg::Text> after;
  size_t max_rows;
  bool is_dry_run;
};

struct StepResult {
  int64_t affected = 0;
  // Nothing after the last step.
  std::optional<pg::Text> cursor = {};
};

}  // namespace capstan::queue
