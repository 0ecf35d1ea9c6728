#include "pg/catalog/maintenance_settings.hpp"

#include <climits>

#include "pg/server.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace capstan::pg {
namespace {

bool enabled = true;
int stats_interval_ms = 10000;
int runs_kept = 1000;
int sql_workers = -1;

}  // namespace

void define_maintenance_settings() {
  guard([] {
    DefineCustomBoolVariable("capstan.maintenance",
                             "Runs the background worker that sweeps, fires schedules and notifies.", nullptr, &enabled,
                             enabled, PGC_SUSET, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("capstan.stats_interval",
                            "Shortest time between the background worker's refreshes of queue_stats_snapshot.",
                            "Zero turns them off.", &stats_interval_ms, stats_interval_ms, 0, INT_MAX, PGC_SUSET,
                            GUC_UNIT_MS, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("capstan.schedule_history", "How many runs of each schedule are kept in schedule_runs.",
                            nullptr, &runs_kept, runs_kept, 1, INT_MAX, PGC_SUSET, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("capstan.max_sql_workers",
                            "Most processes in the server that run handlers and SQL schedules.",
                            "-1 is a third of max_worker_processes.", &sql_workers, sql_workers, -1, INT_MAX,
                            PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
  });
}

bool maintenance_enabled() { return enabled; }
Duration stats_interval() { return Duration::milliseconds(stats_interval_ms); }
int32_t schedule_history() { return runs_kept; }
size_t max_sql_workers() {
  return sql_workers < 0 ? (max_worker_processes + 2) / 3 : std::min(sql_workers, max_worker_processes);
}

}  // namespace capstan::pg
