// The entry points of manage.sql.
#include "queue/admin/manage.hpp"
#include "pg/call/call.hpp"
#include "pg/call/statement.hpp"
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
  request.max_jobs = std::max(optional(call, "max_jobs", check_batch_size).value_or(request.ids ? INT32_MAX : 1000), 0);
  // On a queue without groups, NULL is the group that the views show, and widens nothing.
  if (!call.peek("consumer_group").is_null || !settings_of(request.queue)->groups.empty())
    request.group = text_selector(call, "consumer_group", check_name);
  call.returns(static_cast<int64_t>(redrive(request)));
}

CAPSTAN_FUNCTION(queue_purge) {
  const Text queue = required(call, "queue", check_queue);
  if (call.peek("states").is_null) {
    throw Error(sqlstate::kNullArgument, "states must not be null", {},
                "To purge pending and processing jobs, leave states out, and pass ids by name.");
  }
  pg::Vector<State> states;
  for (const Text name : call.required<pg::Vector<Text>>("states")) {
    const State state = kAllStates.at(choose("states", name, {"pending", "processing", "dead", "done"}));
    if (std::ranges::count(states, state) == 0) states.push_back(state);
  }
  call.returns(static_cast<int64_t>(purge(queue, {states.data(), states.size()}, array_selector<JobId>(call, "ids"))));
}

}  // namespace capstan::queue
