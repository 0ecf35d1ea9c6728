#include "maintenance/startup.hpp"

#include "pg/database.hpp"
#include "pg/guard.hpp"
#include "pg/installation.hpp"
#include "pg/maintenance_settings.hpp"
#include "queue/hooks.hpp"

namespace capstan::maintenance {
namespace {

namespace roster = shmem::roster;

constexpr pg::BackgroundProgram kWorker{"pg_capstan maintenance", "capstan_maintenance_main"};
constexpr pg::BackgroundProgram kLauncher{"pg_capstan launcher", "capstan_launcher_main"};

// On the path of every enqueue and claim.
void ensure_worker() {
  if (!pg::maintenance_enabled()) return;
  const pg::Installation& installed = pg::installation();
  const roster::Post post{installed.database, installed.extension};
  if (roster::is_known_to_be_filled(post) || !pg::may_run_background_processes() || !roster::should_start(post)) return;
  if (pg::database_access(post.database) == pg::DatabaseAccess::open) start_worker({post, pg::own_xid_if_any()});
}

}  // namespace

void initialize() {
  pg::define_maintenance_settings();
  if (pg::is_preloaded()) pg::start_with_server(kLauncher);
  queue::hooks.on_use = ensure_worker;
}

pg::BackgroundProcess start_worker(const Assignment& assignment) {
  constexpr std::string_view kNoSlot = "no background worker slot is free; raise max_worker_processes";
  pg::BackgroundProcess worker = pg::start_background_process(kWorker, std::as_bytes(std::span(&assignment, 1)));
  if (worker == nullptr && assignment.post.extension != 0 && roster::record_error(assignment.post, kNoSlot)) {
    pg::log_line(concat("pg_capstan cannot maintain the database with OID ", assignment.post.database, ": ", kNoSlot));
  }
  return worker;
}

}  // namespace capstan::maintenance
