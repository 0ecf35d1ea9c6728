// The entry points of outcomes.sql.
#include "queue/lease/outcomes.hpp"
#include "pg/call/call.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/store/validation.hpp"
#include "shmem/wait/waiters.hpp"

namespace capstan::queue {

CAPSTAN_FUNCTION(queue_result) {
  const auto id = call.required<JobId>("id");
  const Duration wait = shmem::checked_wait(call.optional<Duration>("wait"));
  const JobResult answer = result_of(id, optional(call, "consumer_group", check_name), wait);
  call.add_row(answer.state, answer.result, answer.error);
}

CAPSTAN_FUNCTION(queue_attempts) {
  const auto id = call.required<JobId>("id");
  Entries entries(pg::Access::read);
  const std::optional<Entry> row = find_job(entries, id, optional(call, "consumer_group", check_name));
  if (!row) return;
  for (const Attempt& attempt : attempts_of(*row, pg::now()))
    call.add_row(attempt.number, attempt.worker, attempt.started_at, attempt.finished_at, attempt.outcome,
                 attempt.error);
}

CAPSTAN_FUNCTION(queue_lost_leases) {
  const auto leases = call.required<pg::Vector<Lease>>("leases");
  Entries entries(pg::Access::read);
  const Instant now = pg::now();
  for (const Lease lease : leases) {
    const pg::Scratch scratch;
    if (const std::optional<Text> reason = why_lost(entries, lease, now)) call.add_row(lease, *reason);
  }
}

}  // namespace capstan::queue
