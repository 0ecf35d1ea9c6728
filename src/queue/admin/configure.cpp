#include "queue/admin/configure.hpp"

#include <set>

#include "queue/store/kind.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/partitions.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

using namespace setting;  // NOLINT(google-build-using-namespace)

bool has(const pg::Row& row, const pg::AnyColumn& column) { return !row.value(column).is_null; }

bool is_configured(const pg::Row& row) {
  return std::ranges::any_of(configurable_columns(), [&](const pg::AnyColumn& column) { return has(row, column); });
}

pg::Vector<pg::AnyColumn> columns_to_reset(const Configuration& configuration,
                                           std::span<const pg::AnyColumn> settings) {
  pg::Vector<Text, 32> names;
  for (const pg::AnyColumn& column : settings) names.emplace_back(column.name);
  pg::Vector<pg::AnyColumn> columns;
  for (const Text name : configuration.reset) {
    const pg::AnyColumn& column = settings[choose_among("reset", name, {names.data(), names.size()})];
    if (has(configuration.given, column))
      throw Error(sqlstate::kInvalidValue, concat(column.name, " is both given and named in reset"));
    columns.push_back(column);
  }
  return columns;
}

void check_pair(const pg::Row& row, const pg::AnyColumn& one, const pg::AnyColumn& other) {
  if (has(row, one) == has(row, other)) return;
  throw Error(sqlstate::kInvalidValue,
              concat(has(row, one) ? one.name : other.name, " needs ", has(row, one) ? other.name : one.name), {},
              "Set both, or reset both.");
}

void check_forwarding(Text queue, const pg::Row& row, const pg::Row& given) {
  const bool forwards = row.get(kOnExhausted) == "forward";
  if (forwards && !row.has(kDeadLetterQueue))
    throw Error(sqlstate::kInvalidValue, "on_exhausted \"forward\" needs dead_letter_queue");
  if (!forwards && given.has(kDeadLetterQueue))
    throw Error(sqlstate::kInvalidValue, "dead_letter_queue needs on_exhausted \"forward\"");
  if (!forwards) return;

  std::set<std::string> seen;
  for (std::string next(*row.get(kDeadLetterQueue)); seen.insert(next).second;) {
    if (next == queue) {
      throw Error(sqlstate::kInvalidValue,
                  concat("dead_letter_queue ", pg::quoted(*row.get(kDeadLetterQueue)), " would make a cycle"),
                  concat("Its exhausted jobs would come back to queue ", pg::quoted(queue), "."));
    }
    const std::shared_ptr<const Settings> settings = settings_of(next);
    if (settings->on_exhausted == OnExhausted::forward) next = settings->dead_letter_queue.value();
  }
}

PartitionTraits traits_of(const pg::Row& own) {
  return {.concurrency = own.has(partition_setting::kConcurrency),
          .rate_limit = own.has(partition_setting::kRateLimit),
          .weight = own.has(partition_setting::kWeight)};
}

}  // namespace

void configure(Text queue, const Configuration& configuration) {
  const pg::Row& given = configuration.given;
  const IfExists mode = configuration.if_exists;
  const pg::Vector<pg::AnyColumn> reset = columns_to_reset(configuration, configurable_columns());
  if (mode == IfExists::replace_if_latest && !configuration.app_version) {
    throw Error(sqlstate::kInvalidValue, "if_exists \"replace_if_latest\" needs app_version");
  }

  if (given.has(kOnExhausted) || given.has(kDeadLetterQueue))
    pg::lock_until_end(kForwardingLock, pg::Sharing::exclusive);
  SettingsChange change(queue);
  pg::Row& row = change.row();
  check_owner("queue", queue, row.get(kApp), given.get(kApp));
  const bool is_outdated = mode == IfExists::replace_if_latest &&
                           !policy_of(Kind::workflow).is_latest_version(given.get(kApp), configuration.app_version);
  if ((mode == IfExists::keep || is_outdated) && is_configured(row)) return;

  // Replacing the settings leaves the owner.
  for (const pg::AnyColumn& column : configurable_columns()) {
    if (has(given, column) || (mode != IfExists::merge && column.number != kApp.number))
      row.set_value(column, given.value(column));
  }
  for (const pg::AnyColumn& column : reset) row.set_value(column, {});
  check_pair(row, kRateLimit, kRatePeriod);
  check_pair(row, kPartitionRateLimit, kPartitionRatePeriod);
  check_forwarding(queue, row, given);
  change.save();
}

pg::Row configure_partition(Text queue, Text partition_key, const Configuration& configuration) {
  namespace own = partition_setting;
  const std::array<pg::AnyColumn, 4> settings = {own::kConcurrency, own::kRateLimit, own::kRatePeriod, own::kWeight};
  const pg::Vector<pg::AnyColumn> reset = columns_to_reset(configuration, settings);

  SettingsChange change(queue);
  pg::OpenTable partitions(own::table, pg::Access::write);
  const auto stored = partitions.find(own::kPrimaryKey, {pg::to_value(queue), pg::to_value(partition_key)});
  pg::Row row = stored.value_or(pg::Row());
  const PartitionTraits before = traits_of(row);
  row.set(own::kQueue, queue);
  row.set(own::kPartitionKey, partition_key);
  for (const pg::AnyColumn& column : settings) {
    if (has(configuration.given, column)) row.set_value(column, configuration.given.value(column));
  }
  for (const pg::AnyColumn& column : reset) row.set_value(column, {});
  check_pair(row, own::kRateLimit, own::kRatePeriod);

  const PartitionTraits after = traits_of(row);
  const bool is_blank = after == PartitionTraits{};
  if (is_blank && !stored) return row;
  change.change_partition(partition_key, before, after, [&] {
    if (is_blank) return partitions.remove(*stored);
    if (stored) return partitions.update(row);
    partitions.insert(row);
  });
  return row;
}

}  // namespace capstan::queue
