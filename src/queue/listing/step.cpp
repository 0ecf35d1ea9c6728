#include "queue/listing/step.hpp"

#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

constexpr int32_t kDefaultRowsPerStep = 1000;

}  // namespace

BulkStep::BulkStep(pg::Call& call, Text max_argument) : after(call.optional<Text>("after")) {
  const int32_t rows = optional(call, max_argument, check_at_least_one).value_or(kDefaultRowsPerStep);
  check_batch_size(max_argument, rows);
  max_rows = rows;
  is_dry_run = call.defaulted("dry_run", false);
}

}  // namespace capstan::queue
