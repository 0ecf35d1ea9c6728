// The life of a database's background worker: registering, doing chores as they fall due, and leaving.
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "handler/slots.hpp"
#include "handler/supervisor.hpp"
#include "maintenance/activation.hpp"
#include "maintenance/chores.hpp"
#include "maintenance/startup.hpp"
#include "pg/call/call.hpp"
#include "pg/call/statement.hpp"
#include "pg/catalog/database.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/maintenance_settings.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/process/shared_memory.hpp"

namespace capstan::maintenance {
namespace {

namespace worker_registry = shmem::worker_registry;

// DROP DATABASE and its kin wait five seconds for other processes to leave.
constexpr Duration kLookAroundInterval = Duration::milliseconds(400);
constexpr Duration kRetryAfterContention = Duration::milliseconds(100);
constexpr Duration kRetryAfterError = Duration::seconds(1);
// However often a chore is woken or fails, it rests this many times as long as it took.
constexpr int64_t kRestPerAttempt = 3;

// Thrown to end the process. A worker that only steps aside leaves it to the launcher to start another.
struct Leave {
  bool is_for_good;
};

bool is_installed(worker_registry::WorkerKey key) {
  const auto installed = pg::find_installation();
  return installed && installed->extension == key.extension && installed->version == CAPSTAN_VERSION;
}

void step_aside_if_asked(uint32_t database) {
  if (pg::database_access(database) != pg::DatabaseAccess::open) throw Leave{.is_for_good = false};
}

// A process reads ALTER DATABASE ... SET only when it connects.
std::string database_settings() {
  static pg::Statement read(
      "SELECT coalesce(max(setconfig::text), '') FROM pg_db_role_setting WHERE setdatabase = $1::oid AND setrole = 0");
  return read.run(int64_t{pg::installation().database}).front().get<std::string>(0);
}

class Worker {
 public:
  explicit Worker(worker_registry::WorkerKey key) : key_(key) {
    tasks_.push_back({{"checking the database", [this](bool /*was_woken*/) { return look_around(); }}});
    for (Chore& chore : all_chores(listener_)) tasks_.push_back({std::move(chore)});
  }

  [[noreturn]] void run() {
    worker_registry::record_error(key_, "");
    for (;;) {
      for (Task& task : tasks_) {
        if (task.time_until_due() <= Duration{}) attempt(task);
      }
      pg::report_table_statistics();
      rest();
    }
  }

 private:
  struct Task {
    [[nodiscard]] Duration time_until_due() const {
      const Instant now = pg::real_now();
      if (now < ran_at) return {};  // The clock was set back.
      const Duration coalescing = std::max(kCoalescing, Duration{took.micros * kRestPerAttempt});
      return ran_at + (is_woken && failure.empty() ? std::min(pause, coalescing) : pause) - now;
    }

    Chore chore;
    Instant ran_at = Instant::minus_infinity();
    Duration took{};
    Duration pause{};
    bool is_woken = false;
    std::string failure{};
  };

  void rest() {
    Duration timeout = kLookAroundInterval;
    bool has_heard_commit = true;
    for (const Task& task : tasks_) {
      timeout = std::min(timeout, task.time_until_due());
      has_heard_commit = has_heard_commit && (task.is_woken || !task.chore.answers_commits);
    }
    const bool has_reloaded = pg::idle([&] {
      // While one wake-up is unanswered, further commits need not send another.
      if (has_heard_commit) return pg::sleep_on_latch(timeout);
      has_heard_commit = listener_.wait(timeout);
    });
    for (Task& task : tasks_) {
      task.is_woken = task.is_woken || (has_heard_commit && task.chore.answers_commits);
      if (has_reloaded) task.pause = {};
    }
  }

  void attempt(Task& task) {
    const Instant start = pg::real_now();
    const bool was_woken = std::exchange(task.is_woken, false);
    std::optional<Instant> due_at;
    try {
      pg::in_transaction(task.chore.activity, [&] {
        step_aside_if_asked(key_.database);
        if (!pg::try_keep_installed(key_.database, key_.extension)) return;
        if (!pg::maintenance_enabled() || !is_installed(key_)) throw Leave{.is_for_good = true};
        const bool is_left_to_publisher = is_subscriber_ && &task != &tasks_.front();
        due_at = is_left_to_publisher ? start + kLookAroundInterval : task.chore.run(was_woken);
      });
      if (due_at) set_failure(task, "");
    } catch (const Error& error) {
      if (!is_contention(error)) set_failure(task, error.what());
      due_at.reset();
    }
    task.ran_at = pg::real_now();
    task.took = task.ran_at - start;
    const Duration retry = task.failure.empty() ? kRetryAfterContention : kRetryAfterError;
    task.pause = due_at ? *due_at - task.ran_at : std::max(retry, Duration{task.took.micros * kRestPerAttempt});
  }

  void set_failure(Task& task, const std::string& failure) {
    if (failure == task.failure) return;
    task.failure = failure;
    if (failure.empty()) {
      pg::log_line(concat("pg_capstan's background worker is ", task.chore.activity, " again"));
    } else {
      pg::log_warning(concat("pg_capstan's background worker failed while ", task.chore.activity, ": ", failure));
    }
    const auto failing = std::find_if(tasks_.begin(), tasks_.end(), [](auto& any) { return !any.failure.empty(); });
    worker_registry::record_error(
        key_, failing == tasks_.end() ? "" : concat(failing->chore.activity, ": ", failing->failure));
  }

  Instant look_around() {
    const std::string settings = database_settings();
    if (settings_ && settings != *settings_) {
      pg::log_line("pg_capstan's background worker restarts to take up the database's new settings");
      pg::restart_process();
    }
    settings_ = settings;
    pg::answer_to_database_owner();
    if (!is_in_use()) mark_in_use();
    is_subscriber_ = is_subscriber();
    return pg::real_now() + kLookAroundInterval;
  }

  worker_registry::WorkerKey key_;
  CommitListener listener_;
  std::vector<Task> tasks_;
  std::optional<std::string> settings_;
  // Until the first look around says otherwise.
  bool is_subscriber_ = true;
};

// For a worker that the launcher sent to look: what it is to look after, if the database is in use.
std::optional<worker_registry::WorkerKey> find_key_if_in_use() {
  std::optional<worker_registry::WorkerKey> key;
  pg::in_transaction("looking for pg_capstan", [&] {
    const auto installed = pg::find_installation();
    if (pg::maintenance_enabled() && installed && installed->version == CAPSTAN_VERSION && is_in_use()) {
      key = {installed->database, installed->extension};
    }
  });
  return key;
}

void wait_for_installation(const Assignment& assignment) {
  for (bool is_pending = assignment.caller != 0; is_pending;) {
    pg::in_transaction("waiting for the extension's script to commit", [&] {
      step_aside_if_asked(assignment.key.database);
      is_pending = pg::is_running(assignment.caller) && !is_installed(assignment.key);
    });
    if (is_pending) pg::idle([] { pg::sleep_on_latch(kRetryAfterContention); });
  }
}

// Without this process, nothing would renew their leases or bound their time.
void send_sql_workers_away(worker_registry::WorkerKey key) {
  if (handler::slots::of_database(key.database).empty()) return;
  try {
    pg::in_transaction("handing back running jobs", [&] {
      if (pg::try_keep_installed(key.database, key.extension) && is_installed(key)) handler::release_running_jobs();
    });
  } catch (const Error& error) {
    pg::log_line(concat("pg_capstan could not hand back running jobs, which spend an attempt: ", error.what()));
  }
  handler::slots::terminate_all(key.database);
}

void serve(Assignment assignment) {
  // Connecting can wait for a lock. With the worker registered by then, further calls do not start further workers.
  const bool is_scout = assignment.key.extension == 0;
  if (!is_scout && !worker_registry::take(assignment.key)) return;
  pg::connect_to(assignment.key.database);
  pg::in_transaction("starting", [] { pg::answer_to_database_owner(); });
  if (is_scout) {
    const auto key = find_key_if_in_use();
    if (!key || !worker_registry::take(*key)) return;
    assignment.key = *key;
  }
  try {
    wait_for_installation(assignment);
    Worker(assignment.key).run();
  } catch (const Leave& leave) {
    send_sql_workers_away(assignment.key);
    if (leave.is_for_good) worker_registry::give_up(assignment.key);
  }
}

}  // namespace

CAPSTAN_EXPORT void capstan_maintenance_main(pg::RawDatum /*argument*/) {
  Assignment assignment;
  memcpy(&assignment, pg::background_argument(), sizeof(assignment));
  pg::run_background_process([&] { serve(assignment); });
}

}  // namespace capstan::maintenance
