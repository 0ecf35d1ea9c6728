// What a SQL worker cannot do from inside a job's transaction, or once it has died.
#pragma once

#include <cstdint>
#include <optional>

#include "core/time.hpp"

namespace capstan::handler {

class Supervisor {
 public:
  // Renews the leases of running jobs, interrupts those that have lost theirs, and ends the leases of workers that are
  // gone. Returns when to look again.
  Instant run();

 private:
  // How many workers had failed when leases were last ended. At first, a crash may have left some.
  std::optional<uint64_t> failures_seen_;
};

// Hands back the jobs that the database's SQL workers are running, with their attempts refunded.
void release_running_jobs();

}  // namespace capstan::handler
