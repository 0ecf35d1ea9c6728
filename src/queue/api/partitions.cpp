// The entry point of partitions.sql.
#include "queue/store/partitions.hpp"
#include "pg/call/call.hpp"
#include "queue/admin/configure.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

void check_weight(Text argument, int32_t value) {
  check_at_least_one(argument, value);
  if (value > kMaxWeight) throw Error(sqlstate::kInvalidValue, concat(argument, " must be at most 1000000"));
}

}  // namespace

CAPSTAN_FUNCTION(partition_configure) {
  using namespace partition_setting;  // NOLINT(google-build-using-namespace)
  const Text queue = required(call, "queue", check_queue);
  const Text partition_key = required(call, "partition_key", check_key);
  Configuration configuration;
  configuration.given.set(kConcurrency, optional(call, "concurrency", check_count));
  configuration.given.set(kRateLimit, optional(call, "rate_limit", check_count));
  configuration.given.set(kRatePeriod, optional(call, "rate_period", check_positive));
  configuration.given.set(kWeight, optional(call, "weight", check_weight));
  configuration.reset = call.defaulted<pg::Vector<Text>>("reset", {});
  const pg::Row row = configure_partition(queue, partition_key, configuration);
  call.returns_row(queue, partition_key, row.get(kConcurrency), row.get(kRateLimit), row.get(kRatePeriod),
                   row.get(kWeight).value_or(kDefaultWeight));
}

}  // namespace capstan::queue
