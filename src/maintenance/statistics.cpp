#include "maintenance/statistics.hpp"

#include "maintenance/chores.hpp"
#include "pg/call/statement.hpp"
#include "pg/catalog/maintenance_settings.hpp"
#include "pg/catalog/settings.hpp"
#include "workflow/store/workflows.hpp"

namespace capstan::maintenance {
namespace {

using pg::Text;
namespace entry = queue::entry;
namespace flow = workflow::flow;

constexpr size_t kRowsPerSlice = 10000;
constexpr int64_t kBytesPerSlice = int64_t{4} << 20U;

Text standing_of(const queue::Entry& row, Instant now) {
  const bool is_expired = queue::expiry_of(row) <= now;
  switch (queue::state_of(row)) {
    case queue::State::pending:
      if (is_expired) return "expired";
      return row.get(entry::kRunAt) > now || queue::is_waiting(row) ? "delayed" : "ready";
    case queue::State::processing:
      if (queue::is_leased(row, now)) return "processing";
      return is_expired ? "expired" : "lapsed";
    case queue::State::dead:
      return "dead";
    case queue::State::done:
      return "done";
  }
  queue::throw_unknown("state");
}

// Visits a slice of the rows in the key's range, never ending between equal values of the column.
// Returns the value at which to go on, if there are more.
template <class T>
std::optional<T> scan_slice(pg::Table& table, const pg::Index& index, const pg::Key& key, pg::Column<T> column,
                            FunctionRef<void(const pg::Row&)> visit) {
  size_t rows = 0;
  T last{};
  std::optional<T> next;
  pg::OpenTable(table, pg::Access::read).scan(index, key, [&](pg::Row& row) {
    const T value = row.get(column);
    if (++rows > kRowsPerSlice && value != last) {
      next = value;
      return false;
    }
    last = value;
    visit(row);
    row.discard();
    return true;
  });
  return next;
}

bool fits_one_slice() {
  static pg::Statement size("SELECT pg_relation_size('capstan.entry') + pg_relation_size('capstan.workflow')");
  return size.run().front().get<int64_t>(0) <= kBytesPerSlice;
}

}  // namespace

bool Census::count_entries(Counts& slice) {
  const Instant now = pg::now();
  const auto count = [&](const pg::Row& found) {
    const queue::Entry row(found);
    const bool is_job = queue::kind_of(row) == queue::Kind::job;
    // A dead workflow keeps an entry only to hold its line.
    if (!is_job && queue::state_of(row) == queue::State::dead) return;
    Count& counted = slice[{std::string(row.get(entry::kQueue)), std::string(row.get(entry::kConsumerGroup)),
                            is_job ? "job" : "workflow", standing_of(row, now)}];
    ++counted.rows;
    counted.waiting_since =
        std::min(counted.waiting_since, std::max(row.get(entry::kRunAt), row.get(entry::kEnqueuedAt)));
  };
  const auto next =
      scan_slice(entry::table, entry::kPrimaryKey, {.at_least = pg::to_value(next_id_)}, entry::kId, count);
  next_id_ = next.value_or(next_id_);
  return !next;
}

bool Census::count_dead_workflows(Counts& slice) {
  const auto next =
      scan_slice(flow::table, flow::kByState,
                 {.equal = {pg::to_value(workflow::state::kDead)}, .at_least = pg::to_value(next_creation_)},
                 flow::kCreatedAt, [&](const pg::Row& row) {
                   ++slice[{std::string(row.get(flow::kQueue)), "", "workflow", "dead"}].rows;
                 });
  next_creation_ = next.value_or(next_creation_);
  return !next;
}

void Census::store() const {
  // The row's lock makes refreshes take turns. One that was made by hand during this count is the fresher.
  static pg::Statement add_row(
      "INSERT INTO capstan.stats_refresh SELECT true, '-infinity' WHERE NOT EXISTS (TABLE capstan.stats_refresh)");
  static pg::Statement take_turn(
      "UPDATE capstan.stats_refresh SET refreshed_at = $1 WHERE refreshed_at NOT BETWEEN $2 AND capstan.now()");
  static pg::Statement write(R"(
      SELECT FROM capstan_private.store_stats(ARRAY(
          SELECT (coalesce(max(n) FILTER (WHERE standing = 'ready'), 0),
                  coalesce(max(n) FILTER (WHERE standing = 'delayed'), 0),
                  coalesce(max(n) FILTER (WHERE standing = 'processing'), 0),
                  coalesce(max(n) FILTER (WHERE standing = 'lapsed'), 0),
                  coalesce(max(n) FILTER (WHERE standing = 'expired'), 0),
                  coalesce(max(n) FILTER (WHERE standing = 'dead'), 0),
                  coalesce(max(n) FILTER (WHERE standing = 'done'), 0),
                  $7 - min(waiting_since) FILTER (WHERE standing = 'ready'),
                  queue, consumer_group, kind)::capstan.stats_snapshot
          FROM (
              SELECT * FROM unnest($1, $2, $3, $4, $5, $6)
              UNION ALL
              SELECT queue, coalesce(consumer_group, ''), 'job', NULL, NULL, NULL
              FROM capstan.queue LEFT JOIN unnest(consumer_groups) AS consumer_group ON true
          ) AS counted (queue, consumer_group, kind, standing, n, waiting_since)
          GROUP BY queue, consumer_group, kind)))");
  add_row.run();
  if (take_turn.run(counted_at_, began_at_).processed == 0) return;
  pg::Vector<Text> queues;
  pg::Vector<Text> groups;
  pg::Vector<Text> kinds;
  pg::Vector<Text> standings;
  pg::Vector<int64_t> rows;
  pg::Vector<Instant> waiting_since;
  for (const auto& [key, count] : counts_) {
    const auto& [queue, group, kind, standing] = key;
    queues.emplace_back(queue);
    groups.emplace_back(group);
    kinds.push_back(kind);
    standings.push_back(standing);
    rows.push_back(count.rows);
    waiting_since.push_back(count.waiting_since);
  }
  write.run(queues, groups, kinds, standings, rows, waiting_since, counted_at_);
}

bool Census::advance() {
  if (stage_ == Stage::storing) {
    store();
    return true;
  }
  began_at_ = std::min(began_at_, pg::now());
  // Kept apart until it is whole, since a slice that fails is counted again.
  Counts slice;
  if (stage_ == Stage::entries) {
    if (count_entries(slice)) stage_ = Stage::dead_workflows;
  } else if (count_dead_workflows(slice)) {
    stage_ = Stage::storing;
  }
  for (const auto& [key, count] : slice) {
    Count& total = counts_[key];
    total = {total.rows + count.rows, std::min(total.waiting_since, count.waiting_since)};
  }
  counted_at_ = pg::now();
  return false;
}

Instant StatisticsRefresher::run() {
  static pg::Statement refresh_at_once("SELECT FROM capstan.refresh_queue_stats()");
  if (pg::stats_interval() == Duration{}) {
    *this = {};
    return Instant::infinity();
  }
  const Instant start = pg::real_now();
  if (!census_ && !fits_one_slice()) census_.emplace();
  if (!census_) refresh_at_once.run();
  const bool is_done = !census_ || census_->advance();
  const Instant end = pg::real_now();
  spent_.micros += (end - start).micros;
  if (!is_done) return end;
  census_.reset();
  return end + std::max(pg::stats_interval(), Duration{std::exchange(spent_, {}).micros * kRestPerScan});
}

}  // namespace capstan::maintenance
