#include "access/reach.hpp"
#include "maintenance/activation.hpp"
#include "pg/call/call.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/maintenance_settings.hpp"
#include "pg/process/background.hpp"
#include "shmem/stats/worker_registry.hpp"

namespace capstan::maintenance {

CAPSTAN_ENTRY_POINT(maintenance_status, pg::Frame::passive) {
  const bool in_use = is_in_use();
  const auto status = shmem::worker_registry::status({pg::installation().database, pg::installation().extension});
  // It may name any queue or schedule.
  const auto last_error = access::reach().is_all() ? status.last_error : std::nullopt;
  call.returns_row(pg::maintenance_enabled(), in_use, pg::is_preloaded(), status.pid, last_error, status.last_error_at,
                   status.hint_faults, status.last_hint_fault_at);
}

}  // namespace capstan::maintenance
