// A queue's settings, as each session caches them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/hints/track_rules.hpp"
#include "pg/storage/table.hpp"
#include "queue/store/validation.hpp"
#include "schema/partition_pause.hpp"
#include "schema/queue.hpp"

namespace capstan::queue {

namespace setting = schema::queue;
namespace paused = schema::partition_pause;

enum class OnExhausted { dead, drop, forward };
inline constexpr std::array<Text, 3> kOnExhaustedNames = {"dead", "drop", "forward"};
OnExhausted parse_on_exhausted(Text text);
inline void check_on_exhausted(Text /*argument*/, Text value) { parse_on_exhausted(value); }

struct Rate {
  int32_t limit = 0;
  Duration period;
};

struct Limits {
  std::optional<int32_t> concurrency;
  std::optional<int32_t> worker_concurrency;
  std::optional<int32_t> rate_limit;
  std::optional<Duration> rate_period;

  [[nodiscard]] std::optional<Rate> rate() const {
    return rate_limit && rate_period ? std::optional(Rate{*rate_limit, *rate_period}) : std::nullopt;
  }
  [[nodiscard]] bool any() const { return concurrency || worker_concurrency || rate_limit; }
};

// What at least one of a queue's partitions has of its own.
struct PartitionTraits {
  bool pause = false;
  bool concurrency = false;
  bool rate_limit = false;
  bool weight = false;

  [[nodiscard]] bool limits() const { return concurrency || rate_limit; }
  friend bool operator==(const PartitionTraits&, const PartitionTraits&) = default;
};

struct Settings {
  std::optional<Duration> lease_duration;
  std::optional<int32_t> max_attempts;
  std::optional<Duration> backoff_base;
  std::optional<Duration> backoff_max;
  std::optional<Duration> dead_retention;
  std::optional<Duration> done_retention;
  OnExhausted on_exhausted = OnExhausted::dead;
  std::optional<std::string> dead_letter_queue;
  bool notify = false;
  Limits limits;
  Limits partition_limits;
  bool ordered = false;
  bool fair = false;
  std::optional<Duration> workflow_retention;
  std::optional<std::string> app;
  std::optional<Duration> timeout;
  Instant paused_until = Instant::minus_infinity();
  PartitionTraits partitions_have;
  // In lock order.
  std::vector<std::string> groups;
  // Changes with whatever can block every partition. A change to one partition is noted in the hints instead.
  uint64_t fingerprint = 0;

  [[nodiscard]] TrackRules rules() const { return {fingerprint, fair}; }
  [[nodiscard]] bool limits_partitions() const { return partition_limits.any() || partitions_have.limits() || ordered; }
  // Whether claims must run one at a time, to count.
  [[nodiscard]] bool is_limited() const { return limits.any() || limits_partitions(); }
  [[nodiscard]] bool limits_workers() const { return limits.worker_concurrency || partition_limits.worker_concurrency; }
  [[nodiscard]] bool can_block_partitions() const { return limits_partitions() || partitions_have.pause; }
  // The groups that get a copy of each job: just the empty name for a queue without any.
  [[nodiscard]] std::span<const std::string> job_groups() const;
  // Those, and the empty name, under which workflows run.
  [[nodiscard]] std::vector<std::string> all_groups() const;
};

// Every setting that queue_configure takes: its column, its field, and how a value is checked.
template <class Visit>
void each_setting(Settings& settings, const Visit& visit) {
  using namespace setting;  // NOLINT(google-build-using-namespace)
  visit(kLeaseDuration, settings.lease_duration, check_positive);
  visit(kMaxAttempts, settings.max_attempts, check_at_least_one);
  visit(kBackoffBase, settings.backoff_base, check_not_negative);
  visit(kBackoffMax, settings.backoff_max, check_not_negative);
  visit(kDeadRetention, settings.dead_retention, check_not_negative);
  visit(kDoneRetention, settings.done_retention, check_not_negative);
  visit(kOnExhausted, settings.on_exhausted, check_on_exhausted);
  visit(kDeadLetterQueue, settings.dead_letter_queue, check_name);
  visit(kNotify, settings.notify, check_flag);
  visit(kConcurrency, settings.limits.concurrency, check_count);
  visit(kWorkerConcurrency, settings.limits.worker_concurrency, check_count);
  visit(kRateLimit, settings.limits.rate_limit, check_count);
  visit(kRatePeriod, settings.limits.rate_period, check_positive);
  visit(kPartitionConcurrency, settings.partition_limits.concurrency, check_count);
  visit(kPartitionWorkerConcurrency, settings.partition_limits.worker_concurrency, check_count);
  visit(kPartitionRateLimit, settings.partition_limits.rate_limit, check_count);
  visit(kPartitionRatePeriod, settings.partition_limits.rate_period, check_positive);
  visit(kOrdered, settings.ordered, check_flag);
  visit(kFair, settings.fair, check_flag);
  visit(kWorkflowRetention, settings.workflow_retention, check_not_negative);
  visit(kApp, settings.app, check_name);
  visit(kTimeout, settings.timeout, check_positive);
}

// The columns of those.
std::span<const pg::AnyColumn> configurable_columns();

// The latest committed settings, and this transaction's own changes. A Statement may also read or update capstan.queue.
std::shared_ptr<const Settings> settings_of(Text queue);

// Differs after any change to capstan.queue. Ask before reading what is to be kept.
uint64_t queue_table_revision();

// The group that a call on this queue names. It must name one if there are any, and one that exists.
Text checked_group(Text queue, const Settings& settings, std::optional<Text> group);
[[noreturn]] void throw_no_such_group(Text queue, Text group);

}  // namespace capstan::queue
