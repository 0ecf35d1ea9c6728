#include "handler/sql_worker.hpp"

#include "handler/routing.hpp"
#include "handler/slots.hpp"
#include "pg/call/user_code.hpp"
#include "pg/catalog/database.hpp"
#include "pg/catalog/maintenance_settings.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/process/background.hpp"
#include "pg/value/json.hpp"
#include "pg/value/text.hpp"
#include "queue/lease/leases.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/store/validation.hpp"
#include "schedule/manage.hpp"
#include "schedule/sql_runs.hpp"

namespace capstan::handler {
namespace {

// A process reads ALTER ROLE ... SET only when it connects, and its caches only grow.
constexpr Duration kLifetime = Duration::seconds(60);
// What the background worker takes for work, and this process cannot claim, must not keep both spinning.
constexpr Duration kRestAfterNothing = Duration::milliseconds(20);
constexpr uint64_t kClaimsPerFlush = 64;
constexpr size_t kLongestMessage = 4000;

std::optional<Lease> current_lease;

[[noreturn]] void throw_lease_lost() { throw Error(sqlstate::kLeaseLost, "the job's lease is no longer valid"); }

std::string describe(const Error& error) {
  std::string text = concat(pg::clip_text(error.what(), kLongestMessage), " (SQLSTATE ", error.code(), ")");
  if (!error.detail().empty()) text += concat("\nDETAIL: ", pg::clip_text(error.detail(), kLongestMessage));
  return text;
}

std::string activity_of(const Task& task) {
  const auto* function = std::get_if<pg::FunctionName>(&task.code);
  return function == nullptr ? std::get<std::string>(task.code) : concat(function->schema, ".", function->name);
}

std::optional<pg::Json> execute(const Job& job) {
  std::optional<pg::Json> result;
  const auto* function = std::get_if<pg::FunctionName>(&job.task.code);
  if (function == nullptr) {
    pg::run_script(std::get<std::string>(job.task.code));
    return result;
  }
  pg::with_snapshot([&] {
    std::optional<pg::Json> payload;
    {
      queue::Entries entries(pg::Access::read);
      if (const std::optional<queue::Entry> row = entries.find(job.lease))
        payload = pg::detached(row->get(queue::entry::kPayload));
    }
    if (!payload) throw_lease_lost();
    result = pg::call_function(*function, *payload);
    if (result) queue::check_payload("the result", *result);
  });
  return result;
}

void own_transaction(const char* activity, FunctionRef<void()> body) {
  pg::in_transaction(activity, [&] {
    pg::allow_writes();
    body();
  });
}

void reset_session() {
  own_transaction("resetting the session", [] { pg::reset_session(); });
}

class SqlWorker {
 public:
  explicit SqlWorker(pg::RoleId role) : role_(role) {}

  void run() {
    while (const std::optional<slots::Assignment> assignment = slots::await_assignment(!is_old())) {
      const bool has_worked = drain(assignment->source());
      if (!has_worked) pg::idle([] { pg::sleep_for(kRestAfterNothing); });
      slots::finish_assignment();
      own_transaction("asking for work", [] { shmem::wake_at_commit(schedule::kChangedKey); });
      pg::report_table_statistics();
    }
  }

 private:
  [[nodiscard]] bool is_old() const { return pg::real_now() >= started_at_ + kLifetime; }
  [[nodiscard]] bool may_go_on() const { return pg::maintenance_enabled() && !is_old() && !slots::should_yield(); }

  std::optional<Job> claim(Source source) {
    return claim_next(source, name_, [&](const Task& task) {
      return task.role == role_ && slots::try_join(task.key, task.concurrency);
    });
  }

  // With synchronous_commit off, a job that crashes the server would take its own claim with it, again and again.
  // This way a crash undoes only a few jobs, and the next worker gets through those with every claim on disk.
  void secure_claim(const Job& job) {
    if (++claims_ <= 2 * kClaimsPerFlush || claims_ % kClaimsPerFlush == 0 || job.is_retry) pg::flush_last_commit();
  }

  bool drain(Source source) {
    std::optional<Job> job;
    const auto claim_alone = [&] { own_transaction("claiming a job", [&] { job = claim(source); }); };
    claim_alone();
    const bool has_work = job.has_value();
    if (!has_work && source.queue == schedule::kSqlQueue)
      own_transaction("preparing for a tick", [&] { prepare_to_route_sql_runs(role_); });
    while (job) {
      secure_claim(*job);
      const Aftermath aftermath = work_on(*job, source);
      job = aftermath.next;
      reset_session();
      pg::idle([] {});
      pg::report_table_statistics();
      if (!aftermath.has_claimed && may_go_on()) claim_alone();
    }
    return has_work;
  }

  struct Aftermath {
    bool has_claimed = false;
    std::optional<Job> next = {};
  };

  // One commit makes the job's writes, its ack and the next claim durable.
  Aftermath work_on(const Job& job, Source source) {
    Aftermath aftermath;
    Lease lease = job.lease;
    std::optional<pg::Json> result;
    std::optional<slots::Running> running(std::in_place, lease);
    current_lease = lease;
    const auto stop_running = [&] {
      current_lease.reset();
      running.reset();
      pg::forget_cancel();
    };
    const auto complete = [&](queue::Entries& entries, queue::Entry& row, Instant now) {
      return queue::try_complete(entries, row, result, now);
    };
    try {
      pg::in_user_transaction(
          activity_of(job.task).c_str(), [&] { result = execute(job); },
          [&] {
            stop_running();
            if (queue::finish_leases({&lease, 1}, true, complete) == 0) throw_lease_lost();
            if (pg::is_read_committed() && may_go_on()) aftermath = claim_ahead(source);
          });
    } catch (const Error& error) {
      stop_running();
      record_failure(job, describe(error));
      return {};
    }
    return aftermath;
  }

  // What goes wrong here has been rolled back, and is no fault of the job in hand.
  Aftermath claim_ahead(Source source) {
    try {
      return {true, claim(source)};
    } catch (const Error&) {
      return {};
    }
  }

  static void record_failure(const Job& job, const std::string& error) {
    Lease lease = job.lease;
    reset_session();
    own_transaction("recording a failure", [&] {
      queue::finish_leases({&lease, 1}, true, [&](queue::Entries& entries, queue::Entry& row, Instant now) {
        return job.task.retries_errors ? queue::try_retry(entries, row, error, std::nullopt, now)
                                       : queue::try_exhaust(entries, row, error, now);
      });
    });
  }

  pg::RoleId role_;
  uint64_t claims_ = 0;
  std::string name_ = worker_name(pg::own_pid());
  Instant started_at_ = pg::real_now();
};

}  // namespace

std::string worker_name(int32_t pid) { return concat(kWorkerPrefix, pid); }

std::optional<Lease> lease_in_hand() { return current_lease; }

CAPSTAN_EXPORT void capstan_sql_worker_main(pg::RawDatum /*argument*/) {
  pg::run_background_process([] {
    const std::optional<slots::Slot> slot = slots::take_own();
    if (!slot) return;
    pg::connect_as(slot->database, slot->role);
    pg::in_transaction("starting", [] { pg::answer_to_database_owner(); });
    SqlWorker(slot->role).run();
  });
}

}  // namespace capstan::handler
