// The entry points of manage.sql.
#include "queue/admin/manage.hpp"
#include "pg/call/call.hpp"
#include "pg/call/statement.hpp"
#include "queue/admin/redrive.hpp"
#include "queue/api/selectors.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/settings.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {

// These three take a NULL id for a job that is gone, which is what queue_find gives.
CAPSTAN_FUNCTION(queue_get) {
  static pg::Statement get(R"(
      SELECT * FROM capstan.jobs WHERE id = $1 AND ($2 IS NULL OR consumer_group = $2) AND capstan_private.reaches(queue)
      ORDER BY consumer_group)");
  const auto id = call.optional<JobId>("id");
  for (const pg::Record& job : get.run(id, optional(call, "consumer_group", check_name))) call.add_values(job.values());
}

CAPSTAN_FUNCTION(queue_cancel) {
  const auto id = call.optional<JobId>("id");
  call.returns(id && cancel(*id, call.defaulted("keep", false)));
}

CAPSTAN_FUNCTION(queue_update) {
  const auto id = call.optional<JobId>("id");
  const auto priority = call.optional<int32_t>("priority");
  const auto run_at = call.optional<Instant>("run_at");
  const std::optional<int32_t> max_attempts = optional(call, "max_attempts", check_at_least_one);
  call.returns(id && update(*id, priority, run_at, max_attempts));
}

CAPSTAN_ACTIVATING_FUNCTION(queue_redrive) {
  Redrive request{.queue = required(call, "queue", check_queue),
                  .ids = array_selector<JobId>(call, "ids"),
                  .to_queue = optional(call, "to_queue", check_queue)};
  const std::optional<int32_t> max_jobs = optional(call, "max_jobs", check_batch_size);
  // On a queue without groups, NULL is the group that the views show, and widens nothing.
  if (call.peek("consumer_group").is_null && settings_of(request.queue)->groups.empty()) {
    call.skip();
  } else {
    request.group = text_selector(call, "consumer_group", check_name);
  }
  request.filter = filter_selector(call, Kind::job);
  const bool is_dry_run = call.defaulted("dry_run", false);
  request.max_jobs = std::max(max_jobs.value_or(request.ids || is_dry_run ? INT32_MAX : 1000), 0);
  call.returns(static_cast<int64_t>(is_dry_run ? count_redrivable(request) : redrive(request)));
}

CAPSTAN_FUNCTION(queue_purge) {
  const Text queue = required(call, "queue", check_queue);
  if (call.peek("states").is_null) {
    throw Error(sqlstate::kNullArgument, "states must not be null", {},
                "To purge pending and processing jobs, leave states out, and pass ids by name.");
  }
  JobSearch search{queue, states_selector(call)};
  const std::optional<pg::Vector<JobId>> ids = array_selector<JobId>(call, "ids");
  search.filter = filter_selector(call, Kind::job);
  const std::optional<int32_t> given = optional(call, "max_jobs", check_count);
  const size_t max_jobs = given ? *given : SIZE_MAX;
  const bool is_dry_run = call.defaulted("dry_run", false);
  call.returns(
      static_cast<int64_t>(is_dry_run ? find_jobs(search, ids, max_jobs).size() : purge(search, ids, max_jobs)));
}

}  // namespace capstan::queue
