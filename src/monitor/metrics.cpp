// metrics(): the snapshot, the counters and the health checks, for Prometheus. It reads no job.
#include "access/reach.hpp"
#include "monitor/exposition.hpp"
#include "monitor/series.hpp"
#include "pg/call/call.hpp"
#include "pg/call/statement.hpp"
#include "pg/guard.hpp"
#include "shmem/hints/stripes.hpp"

namespace capstan::monitor {
namespace {

using pg::Text;

Labels labels_of(Text queue, Text group, Text kind) {
  return Labels().with("queue", queue).with("consumer_group", group).with("kind", kind);
}

Labels labels_of(const shmem::Series& series) { return labels_of(series.queue, series.group, kind_of(series)); }

Labels labels_of(const pg::Record& row) {
  return labels_of(row.get<Text>(0), row.get<std::optional<Text>>(1).value_or(""), row.get<Text>(2));
}

void add_snapshot(Exposition& out) {
  static constexpr std::array kStates = {"ready", "delayed", "processing", "lapsed", "expired", "dead", "done"};
  static constexpr size_t kAge = 3;
  static pg::Statement read_snapshot(R"(
      SELECT queue, consumer_group, kind, coalesce(date_part('epoch', oldest_ready_age), 0),
             ready, delayed, processing, lapsed, expired, dead, done
      FROM capstan.queue_stats_snapshot WHERE capstan_private.reaches(queue))");
  const pg::Records rows = read_snapshot.run();

  out.start_family("entries", "gauge", "Jobs or workflows in each state, as of the last refresh.");
  for (const pg::Record& row : rows) {
    pg::check_interrupts();
    const Labels labels = labels_of(row);
    for (size_t i = 0; i < kStates.size(); ++i) {
      out.add(labels.with("state", kStates[i]), std::to_string(row.get<int64_t>(kAge + 1 + i)));
    }
  }
  out.start_family("oldest_ready_age_seconds", "gauge",
                   "How long the oldest ready job or workflow had been due, as of the last refresh.");
  for (const pg::Record& row : rows) out.add(labels_of(row), number(row.get<double>(kAge)));

  static pg::Statement read_time("SELECT date_part('epoch', refreshed_at) FROM capstan.stats_refresh");
  out.start_family("stats_refreshed_timestamp_seconds", "gauge", "When the gauges were last refreshed.");
  for (const pg::Record& row : read_time.run()) out.add({}, number(row.get<double>(0)));
}

void add_histogram(Exposition& out, const Labels& labels, const shmem::Histogram& histogram) {
  const auto& bounds = shmem::Histogram::kBounds;
  uint64_t count = 0;
  for (size_t i = 0; i < histogram.buckets.size(); ++i) {
    count += histogram.buckets[i];
    const std::string bound = i < bounds.size() ? number(static_cast<double>(bounds[i].micros) / 1e6) : "+Inf";
    out.add(labels.with("le", bound), number(count), "_bucket");
  }
  out.add(labels, number(histogram.seconds), "_sum");
  out.add(labels, number(count), "_count");
}

void add_counters(Exposition& out) {
  std::vector<shmem::Series> all = shmem::read_counters();
  std::erase_if(all, [](const shmem::Series& series) { return !access::reaches(series.queue); });
  for (const CounterName& each : kCounterNames) {
    out.start_family(concat(each.name, "_total"), "counter", each.help);
    for (const shmem::Series& series : all) out.add(labels_of(series), number(series.totals.counts[each.counter]));
  }
  for (const Phase& phase : kPhases) {
    out.start_family(concat(phase.name, "_seconds"), "histogram", phase.help);
    for (const shmem::Series& series : all) add_histogram(out, labels_of(series), series.totals.*phase.histogram);
  }
}

void add_hint_memory(Exposition& out) {
  const HintStore::Usage usage = shmem::hint_usage();
  out.start_family("hint_memory_used_bytes", "gauge", "Shared memory that hints take, for the whole server.");
  out.add({}, number(uint64_t{usage.used}));
  out.start_family("hint_memory_limit_bytes", "gauge", "Shared memory that hints may take.");
  out.add({}, number(uint64_t{usage.total}));
  out.start_family("hint_evictions_total", "counter", "Times that a lane's hints were dropped for lack of memory.");
  out.add({}, number(usage.evictions));
  out.start_family("hint_foldings_total", "counter", "Times that a lane's hints were made coarser for lack of memory.");
  out.add({}, number(usage.foldings));
}

void add_health(Exposition& out) {
  static pg::Statement read_checks("SELECT check_name, ok FROM capstan_private.health_checks()");
  out.start_family("health_ok", "gauge", "1 if the check of capstan.health() passes, else 0.");
  for (const pg::Record& row : read_checks.run()) {
    out.add(Labels().with("check", row.get<Text>(0)), row.get<bool>(1) ? "1" : "0");
  }
}

}  // namespace

CAPSTAN_FUNCTION(metrics) {
  Exposition out;
  add_snapshot(out);
  add_counters(out);
  add_hint_memory(out);
  add_health(out);
  call.returns(out.text());
}

}  // namespace capstan::monitor
