#include "queue/store/settings.hpp"

#include <map>

#include "pg/call/call.hpp"
#include "pg/value/text.hpp"
#include "queue/store/partitions.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

using namespace setting;  // NOLINT(google-build-using-namespace)

constexpr size_t kMaxCachedQueues = 1024;

void assign(OnExhausted& field, Text stored) { field = parse_on_exhausted(stored); }
void assign(auto& field, const auto& stored) { field = stored; }

void read_row(const pg::Row& row, Settings& settings) {
  each_setting(settings, [&](auto column, auto& field, auto /*check*/) {
    if (row.has(column)) assign(field, *row.get(column));
  });
  settings.paused_until = row.get(kPausedUntil).value_or(Instant::minus_infinity());
  if (const auto groups = row.get(kConsumerGroups)) settings.groups.assign(groups->begin(), groups->end());
  std::ranges::sort(settings.groups);
}

uint64_t fingerprint_of(const Settings& settings) {
  if (!settings.limits_partitions()) return 0;
  const Limits& limits = settings.partition_limits;
  const Rate rate = limits.rate().value_or(Rate{-1, {}});
  uint64_t fingerprint =
      mix(mix(mix(settings.ordered ? 2 : 1, limits.concurrency.value_or(-1)), rate.limit), rate.period.micros);
  fingerprint = mix(fingerprint, rate.period.months);
  // A claim that has not heard of a queue's first such limit does not look for it, and so may block its partition.
  return mix(fingerprint, settings.partitions_have.limits() ? 1 : 0);
}

PartitionTraits read_partition_traits(Text queue) {
  const auto has_any = [&](pg::OpenTable& rows, const pg::Index& index) {
    return rows.find(index, {pg::to_value(queue)}).has_value();
  };
  pg::OpenTable pauses(paused::table, pg::Access::read);
  pg::OpenTable own(partition_setting::table, pg::Access::read);
  PartitionTraits traits{.pause = has_any(pauses, paused::kPrimaryKey)};
  if (!has_any(own, partition_setting::kPrimaryKey)) return traits;
  traits.concurrency = has_any(own, partition_setting::kByConcurrency);
  traits.rate_limit = has_any(own, partition_setting::kByRateLimit);
  traits.weight = has_any(own, partition_setting::kByWeight);
  return traits;
}

std::shared_ptr<const Settings> load(Text queue) {
  const pg::Scratch scratch;
  auto settings = std::make_shared<Settings>();
  pg::OpenTable queues(setting::table, pg::Access::read);
  if (const std::optional<pg::Row> row = queues.find(setting::kPrimaryKey, {pg::to_value(queue)}))
    read_row(*row, *settings);
  settings->partitions_have = read_partition_traits(queue);
  settings->fingerprint = fingerprint_of(*settings);
  return settings;
}

}  // namespace

std::span<const pg::AnyColumn> configurable_columns() {
  static const std::vector<pg::AnyColumn> columns = [] {
    std::vector<pg::AnyColumn> found;
    Settings unused;
    each_setting(unused, [&](auto column, auto& /*field*/, auto /*check*/) { found.emplace_back(column); });
    return found;
  }();
  return columns;
}

OnExhausted parse_on_exhausted(Text text) {
  return static_cast<OnExhausted>(choose_among("on_exhausted", text, kOnExhaustedNames));
}

std::span<const std::string> Settings::job_groups() const {
  static const std::string no_group;
  return groups.empty() ? std::span(&no_group, 1) : std::span(groups);
}

std::vector<std::string> Settings::all_groups() const {
  std::vector<std::string> all(1);
  all.insert(all.end(), groups.begin(), groups.end());
  return all;
}

std::shared_ptr<const Settings> settings_of(Text queue) {
  static std::map<std::string, std::shared_ptr<const Settings>, std::less<>> cache;
  static uint64_t cached_revision = 0;

  pg::catch_up_with_changes();
  // Read before loading, so that a change that comes during the load is seen by the next call.
  const uint64_t revision = setting::table.revision() + paused::table.revision() + partition_setting::table.revision();
  if (std::exchange(cached_revision, revision) != revision || cache.size() > kMaxCachedQueues) cache.clear();
  const auto cached = cache.find(queue);
  return cached != cache.end() ? cached->second : cache.emplace(queue, load(queue)).first->second;
}

uint64_t queue_table_revision() {
  // A process hears of changes only to the tables that it has opened.
  const pg::OpenTable queues(setting::table, pg::Access::read);
  pg::catch_up_with_changes();
  return setting::table.revision();
}

void throw_no_such_group(Text queue, Text group) {
  throw Error(sqlstate::kNotFound,
              concat("consumer_group ", pg::quoted(group), " does not exist on queue ", pg::quoted(queue)), {},
              "Create it with capstan.queue_subscribe.");
}

Text checked_group(Text queue, const Settings& settings, std::optional<Text> group) {
  if (!group && !settings.groups.empty()) {
    throw Error(sqlstate::kInvalidValue,
                concat("consumer_group is required, since queue ", pg::quoted(queue), " has groups"));
  }
  if (group && !std::ranges::binary_search(settings.groups, *group, std::less<>{})) throw_no_such_group(queue, *group);
  return group.value_or("");
}

CAPSTAN_ENTRY_POINT(note_outside_setting, pg::Frame::passive) { pg::announce_change_to(call.trigger_table()); }

}  // namespace capstan::queue
