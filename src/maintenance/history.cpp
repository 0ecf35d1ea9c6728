#include "maintenance/history.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "pg/call/statement.hpp"
#include "pg/catalog/maintenance_settings.hpp"
#include "pg/catalog/settings.hpp"

namespace capstan::maintenance {
namespace {

using pg::Text;
using shmem::Counter;

constexpr Duration kInterval = Duration::seconds(5);
constexpr size_t kMostNames = 50;
constexpr size_t kMostDeletions = 10000;
// A stored timing is count * kTimingBase + bucket.
constexpr uint64_t kTimingBase = 64;
static_assert(kTimingBuckets <= kTimingBase);

constexpr std::array<std::pair<Counter, pg::Column<int64_t>>, 5> kCounterColumns = {{
    {Counter::enqueued, history::kEnqueued},
    {Counter::acked, history::kAcked},
    {Counter::retried, history::kRetried},
    {Counter::dead, history::kDead},
    {Counter::failed, history::kFailed},
}};

pg::Vector<int64_t> pack(const Timings& timings) {
  pg::Vector<int64_t> packed;
  for (size_t bucket = 0; bucket < timings.size(); ++bucket) {
    if (timings[bucket] != 0) packed.push_back(static_cast<int64_t>(timings[bucket] * kTimingBase + bucket));
  }
  return packed;
}

Timings unpack(const pg::Vector<int64_t>& packed) {
  Timings timings{};
  for (const uint64_t each : packed)
    timings[std::min<size_t>(each % kTimingBase, kTimingBuckets - 1)] = each / kTimingBase;
  return timings;
}

void set_activity(pg::Row& row, const shmem::Activity& activity) {
  for (const auto& [counter, column] : kCounterColumns) row.set(column, static_cast<int64_t>(activity.counts[counter]));
  row.set(history::kWaiting, pack(activity.waiting));
  row.set(history::kRunning, pack(activity.running));
}

pg::Row empty_row(const Resolution& resolution, Instant start, Text queue, const Subject& subject) {
  pg::Row row;
  row.set(history::kSeconds, resolution.seconds);
  row.set(history::kStartsAt, start);
  row.set(history::kQueue, queue);
  row.set(history::kIsWorkflow, subject.is_workflow);
  row.set(history::kOtherNames, !subject.name);
  row.set(history::kName, subject.name.value_or(""));
  set_activity(row, {});
  return row;
}

bool has_own_name(const Subject& subject) { return subject.name && !subject.name->empty(); }

std::set<std::string> queues_last_stored_with_depth() {
  static pg::Statement latest(R"(
      SELECT queue FROM capstan.history
      WHERE seconds = $1 AND starts_at = (SELECT max(starts_at) FROM capstan.history WHERE seconds = $1) AND depth > 0)");
  std::set<std::string> queues;
  for (const pg::Record& row : latest.run(kResolutions.front().seconds)) queues.emplace(row.get<Text>(0));
  return queues;
}

// Returns whether it has deleted all that are too old.
bool thin_out(pg::OpenTable& table, Instant now) {
  size_t deleted = 0;
  for (const Resolution& resolution : kResolutions) {
    const Instant first_kept = start_of_bucket(now - resolution.kept_for, kResolutions.back().width());
    table.scan(history::kPrimaryKey,
               {.equal = {pg::to_value(resolution.seconds)}, .at_most = pg::to_value(first_kept - kMicrosecond)},
               [&](pg::Row& row) {
                 table.remove(row);
                 row.discard();
                 return ++deleted < kMostDeletions;
               });
  }
  return deleted < kMostDeletions;
}

}  // namespace

Instant start_of_bucket(Instant instant, Duration width) {
  if (!instant.finite()) return instant;
  return instant - Duration{(instant.micros % width.micros + width.micros) % width.micros};
}

Subject subject_of(const pg::Row& row) {
  return {row.get(history::kIsWorkflow),
          row.get(history::kOtherNames) ? std::nullopt : std::optional<std::string>(row.get(history::kName))};
}

shmem::Activity activity_of(const pg::Row& row) {
  shmem::Activity activity{.waiting = unpack(row.get(history::kWaiting)),
                           .running = unpack(row.get(history::kRunning))};
  for (const auto& [counter, column] : kCounterColumns) activity.counts[counter] = row.get(column);
  return activity;
}

void HistoryRecorder::gather() {
  static pg::Statement depths(R"(
      SELECT queue, sum(ready + delayed + lapsed)::bigint FROM capstan.stats_snapshot
      WHERE ready + delayed + lapsed > 0 GROUP BY queue)");
  for (shmem::RecentActivity& recent : shmem::take_recent_activity()) {
    shmem::Counts& counts = recent.activity.counts;
    counts[Counter::failed] += counts[Counter::dropped] + counts[Counter::forwarded];
    std::map<Subject, shmem::Activity>& known = news_[recent.queue].activity;
    // While writing fails, names must not pile up here.
    if (known.size() > 100 * kMostNames) recent.name.reset();
    known[{recent.is_workflow, recent.name}] += recent.activity;
  }
  if (!queues_with_depth_) queues_with_depth_ = queues_last_stored_with_depth();
  for (const std::string& queue : std::exchange(*queues_with_depth_, {})) news_[queue].depth = 0;
  if (pg::stats_interval() == Duration{}) return;
  for (const pg::Record& row : depths.run())
    news_[*queues_with_depth_->emplace(row.get<Text>(0)).first].depth = row.get<int64_t>(1);
}

void HistoryRecorder::write(pg::OpenTable& table, const Resolution& resolution, Instant now, Text queue,
                            const News& news) {
  const pg::Scratch scratch;
  const Instant start = start_of_bucket(now, resolution.width());
  std::map<Subject, pg::Row> rows;
  size_t names = 0;
  table.scan(history::kPrimaryKey,
             {.equal = {pg::to_value(resolution.seconds), pg::to_value(start), pg::to_value(queue)}},
             [&](pg::Row& row) {
               names += has_own_name(rows.emplace(subject_of(row), row).first->first) ? 1 : 0;
               return true;
             });
  std::set<Subject> changed;
  const auto row_to_change = [&](const Subject& subject) -> pg::Row& {
    changed.insert(subject);
    if (!rows.contains(subject)) rows.emplace(subject, empty_row(resolution, start, queue, subject));
    return rows.at(subject);
  };

  // The busiest names get the rows that are left.
  std::vector<const std::pair<const Subject, shmem::Activity>*> by_volume;
  for (const auto& each : news.activity) by_volume.push_back(&each);
  std::ranges::sort(by_volume, std::greater(), [](const auto* each) { return std::ranges::max(each->second.counts); });
  for (const auto* each : by_volume) {
    Subject subject = each->first;
    if (has_own_name(subject) && !rows.contains(subject) && names++ >= kMostNames) subject.name.reset();
    pg::Row& row = row_to_change(subject);
    set_activity(row, activity_of(row) += each->second);
  }
  const auto unnamed = rows.find({});
  if (news.depth && (unnamed == rows.end() || unnamed->second.get(history::kDepth) != news.depth))
    row_to_change({}).set(history::kDepth, news.depth);

  for (const Subject& subject : changed) {
    pg::Row& row = rows.at(subject);
    if (row.is_loaded()) {
      table.update(row);
    } else {
      table.insert(row);
    }
  }
}

Instant HistoryRecorder::run() {
  gather();
  const Instant now = pg::now();
  pg::OpenTable table(history::table, pg::Access::write);
  for (const auto& [queue, news] : news_) {
    for (const Resolution& resolution : kResolutions) write(table, resolution, now, queue, news);
  }
  const bool is_thinned = thin_out(table, now);
  news_.clear();
  if (!is_thinned) return pg::real_now();
  return pg::real_now() + (pg::stats_interval() == Duration{} ? kInterval : std::min(kInterval, pg::stats_interval()));
}

}  // namespace capstan::maintenance
