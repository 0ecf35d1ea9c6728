#include "maintenance/chores.hpp"

#include "handler/dispatcher.hpp"
#include "handler/store.hpp"
#include "handler/supervisor.hpp"
#include "maintenance/history.hpp"
#include "maintenance/notifier.hpp"
#include "maintenance/statistics.hpp"
#include "maintenance/workers.hpp"
#include "pg/call/statement.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/process/background.hpp"
#include "pg/process/transaction.hpp"
#include "queue/batch/batches.hpp"
#include "queue/limits/gate.hpp"
#include "queue/store/aftermath.hpp"
#include "schedule/firing.hpp"
#include "shmem/hints/audit.hpp"
#include "shmem/stats/worker_registry.hpp"
#include "workflow/admin/upkeep.hpp"
#include "workflow/wait/missed_wakes.hpp"

namespace capstan::maintenance {
namespace {

constexpr size_t kSweepBatch = 1000;
// Each takes a subtransaction, and over 64 of those in one transaction slow down every other session's snapshots.
constexpr int64_t kScheduleBatch = 50;
constexpr size_t kAuditBatch = 10000;
constexpr int64_t kRestPerAudit = 100;
constexpr Duration kAuditInterval = Duration::seconds(5);
constexpr Duration kForwarderInterval = Duration::seconds(5);

// Nobody tells the worker of a new deadline, which would cost every enqueue and claim, so it looks for them.
Instant at_next_round(Instant due) { return std::min(due, pg::real_now() + pg::recheck_interval()); }

// Deadlines that follow each other closely share a transaction, unless there is a backlog of them.
Instant after(const queue::Swept& swept) {
  const Instant now = pg::real_now();
  return swept.rows >= kSweepBatch ? now : std::max(at_next_round(swept.next_due), now + kCoalescing);
}

// For a chore whose cost grows with the backlog, and so must be held to a small share of the time.
Instant rested(Instant start, Duration least_rest) {
  const Instant end = pg::real_now();
  return end + std::max(least_rest, Duration{(end - start).micros * kRestPerScan});
}

// A sweep of all queues stops at the first row that fails. While it does, the healthy queues are swept one by one.
class Sweeper {
 public:
  using Sweep = queue::Swept (*)(std::optional<pg::Text> queue, size_t max_rows, Instant now);

  Sweeper(Sweep sweep, const char* list_queues) : sweep_(sweep), list_queues_(list_queues) {}

  Instant sweep_all() {
    is_failing_ = false;
    try {
      return after(sweep_({}, kSweepBatch, pg::now()));
    } catch (const Error& error) {
      is_failing_ = !is_contention(error);
      throw;
    }
  }

  Instant sweep_healthy() {
    if (!is_failing_) return at_next_round(Instant::infinity());
    const Instant start = pg::real_now();
    for (const pg::Record& row : list_queues_.run()) {
      const pg::Scratch scratch;
      try {
        pg::in_subtransaction([&] { sweep_(row.get<pg::Text>(0), kSweepBatch, pg::now()); });
      } catch (const Error& error) {
        // Reporting the failure is left to sweep_all.
        if (is_contention(error)) throw;
      }
    }
    return rested(start, pg::recheck_interval());
  }

 private:
  Sweep sweep_;
  pg::Statement list_queues_;
  bool is_failing_ = false;
};

// It takes about a hundredth of the worker's time at most.
Instant audit_hints(bool /*was_woken*/) {
  static shmem::Audit audit;
  const Instant start = pg::real_now();
  const shmem::Audit::Progress progress = audit.advance(kAuditBatch, queue::is_partition_open);
  if (progress.faults > 0) {
    shmem::worker_registry::record_hint_faults({pg::installation().database, pg::installation().extension},
                                               progress.faults);
    pg::log_warning(
        concat("pg_capstan's audit found ", progress.faults, " rows that its hints hid, and mended the hints"));
  }
  if (progress.faults > 0 && !progress.finished_round) return pg::real_now();
  const Instant end = pg::real_now();
  return end + std::max(progress.finished_round ? kAuditInterval : kCoalescing,
                        Duration{(end - start).micros * kRestPerAudit});
}

// Once for each worker, since it costs as much as there are unread messages. A dump of release 0.1.0 may hold
// workflows that went to sleep while a rebuilt index hid their message.
Instant wake_missed_sleepers(bool /*was_woken*/) {
  if (const size_t woken = workflow::wake_sleepers_with_mail())
    pg::log_line(concat("pg_capstan woke ", woken, " workflows that had missed a message"));
  return Instant::infinity();
}

Instant dispatch(CommitListener& listener) {
  static handler::Dispatcher dispatcher;
  return at_next_round(dispatcher.run([&](std::vector<shmem::WaitKey> keys) {
    listener.listen(CommitListener::Purpose::dispatching, std::move(keys));
  }));
}

Instant follow_roles(bool /*was_woken*/) {
  const Instant start = pg::real_now();
  handler::follow_roles();
  return rested(start, pg::recheck_interval());
}

Instant drop_unused_forwarders(bool /*was_woken*/) {
  static pg::Statement drop("CALL capstan_private.drop_unused_forwarders()");
  drop.run();
  return pg::real_now() + kForwarderInterval;
}

}  // namespace

bool is_contention(const Error& error) {
  return error.code() == "55P03" || error.code() == "40P01" || error.code() == "57014";
}

std::vector<Chore> all_chores(CommitListener& listener) {
  static Sweeper jobs(queue::sweep, "SELECT DISTINCT queue FROM capstan.entry");
  static Sweeper workflows(workflow::sweep_briefly, "SELECT DISTINCT queue FROM capstan.workflow");
  return {
      {"notifying",
       [notifier = Notifier(listener)](bool was_woken) mutable { return at_next_round(notifier.run(was_woken)); },
       true},
      {"firing schedules",
       [](bool) { return at_next_round(schedule::fire_due(pg::now(), kScheduleBatch).next_due_at); }, true},
      {"watching SQL workers",
       [supervisor = handler::Supervisor()](bool) mutable { return at_next_round(supervisor.run()); }, true},
      {"dispatching SQL workers", [&listener](bool) { return dispatch(listener); }, true},
      {"following roles", follow_roles},
      {"sweeping workers", [](bool) { return after(sweep_workers(kSweepBatch, pg::now())); }},
      {"sweeping jobs", [](bool) { return jobs.sweep_all(); }},
      {"sweeping jobs queue by queue", [](bool) { return jobs.sweep_healthy(); }},
      {"following up dependencies", [](bool) { return after(queue::sweep_reviews(kSweepBatch, pg::real_now())); },
       true},
      {"finishing batches", [](bool) { return after(queue::sweep_batches(10 * kSweepBatch, pg::now())); }, true},
      {"sweeping workflows", [](bool) { return workflows.sweep_all(); }},
      {"sweeping workflows queue by queue", [](bool) { return workflows.sweep_healthy(); }},
      {"refreshing statistics", [refresher = StatisticsRefresher()](bool) mutable { return refresher.run(); }},
      {"recording history", [recorder = HistoryRecorder()](bool) mutable { return recorder.run(); }},
      {"auditing hints", audit_hints},
      {"looking for missed messages", wake_missed_sleepers},
      {"dropping superseded functions", drop_unused_forwarders},
  };
}

}  // namespace capstan::maintenance
