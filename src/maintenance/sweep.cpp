#include "queue/admin/sweep.hpp"
#include "maintenance/workers.hpp"
#include "pg/call/call.hpp"
#include "pg/call/statement.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/batch/batches.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/validation.hpp"
#include "workflow/admin/upkeep.hpp"

namespace capstan::maintenance {

CAPSTAN_FUNCTION(sweep_expired) {
  static pg::Statement own_queues("SELECT queue FROM capstan.queues WHERE capstan_private.reaches(queue)");
  constexpr int32_t kDefaultMaxRows = 10000;
  const auto queue = queue::optional(call, "queue", queue::check_queue);
  const size_t max_rows = queue::optional(call, "max_rows", queue::check_count).value_or(kDefaultMaxRows);
  const Instant now = pg::now();

  size_t rows = 0;
  const auto sweep = [&](std::optional<pg::Text> one_or_all) {
    if (rows < max_rows) rows += queue::sweep(one_or_all, max_rows - rows, now).rows;
    if (rows < max_rows) rows += workflow::sweep(one_or_all, max_rows - rows, now).rows;
  };
  // Workers go first, so that a job whose last attempt they held is exhausted by this same call.
  if (!queue && max_rows > 0) rows = sweep_workers(max_rows, now).rows;
  if (queue || access::reach().is_all()) {
    sweep(queue);
  } else {
    for (const pg::Record& row : own_queues.run()) sweep(row.get<pg::Text>(0));
  }
  // These belong to no queue. They are cheap, and the caller cannot tell from the count that some are left.
  constexpr size_t kNotesPerRow = 100;
  queue::sweep_reviews(max_rows * kNotesPerRow, Instant::infinity());
  const size_t batches = queue::sweep_batches(max_rows * kNotesPerRow, now).rows;
  if (access::reach().is_all()) rows += batches;
  call.returns(static_cast<int64_t>(rows));
}

}  // namespace capstan::maintenance
