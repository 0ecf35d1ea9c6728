#include "schedule/runs.hpp"

#include "pg/catalog/settings.hpp"
#include "pg/value/json.hpp"
#include "pg/value/text.hpp"
#include "queue/admin/manage.hpp"
#include "queue/enqueue/enqueue.hpp"
#include "queue/store/schedule_runs.hpp"
#include "queue/store/validation.hpp"
#include "schedule/history.hpp"
#include "schedule/ticks.hpp"
#include "workflow/run/start.hpp"
#include "workflow/store/status.hpp"

namespace capstan::schedule {
namespace {

pg::Json metadata_for(const Schedule& schedule, Instant scheduled_at) {
  pg::JsonBuilder builder;
  builder.open_object();
  if (schedule.definition.metadata) builder.add_members_of(*schedule.definition.metadata);
  return builder.key(queue::kScheduleKey).add(schedule.name).key("scheduled_at").add(scheduled_at).close().finish();
}

Started enqueue_job(const Schedule& schedule, pg::Json metadata) {
  const Definition& it = schedule.definition;
  queue::Options options{.queue = it.queue, .priority = it.priority.value_or(0)};
  options.expires_in = it.expires_in;
  options.max_attempts = it.max_attempts;
  options.name = it.job_name.value_or(schedule.name);
  options.metadata = metadata;
  options.timeout = it.timeout;
  queue::Item item{.payload = it.payload ? *it.payload : pg::JsonBuilder().open_object().close().finish(),
                   .partition_key = it.partition_key};
  if (it.run_as) {
    if (const auto obstacle = access::obstacle_for(*it.run_as, it.queue)) throw Error(sqlstate::kWrongState, *obstacle);
    // That queue runs one job of a partition at a time, which keeps triggers and backfills from overlapping too.
    if (it.overlap == "skip" && !item.partition_key) item.partition_key = schedule.name;
  }
  return {{.job_id = queue::enqueue(options, item)}};
}

Started start_workflow(const Schedule& schedule, pg::Json metadata, std::optional<pg::Text> workflow_id) {
  const Definition& it = schedule.definition;
  const workflow::Started started =
      workflow::start({.name = it.workflow.value(),
                       .input = it.payload,
                       .workflow_id = workflow_id,
                       .queue = it.queue,
                       .priority = it.priority.value_or(0),
                       .timeout = it.timeout,
                       .deadline = it.expires_in ? std::optional(pg::now() + *it.expires_in) : std::nullopt,
                       .max_attempts = it.max_attempts.value_or(workflow::kDefaultMaxAttempts),
                       .partition_key = it.partition_key,
                       .metadata = metadata,
                       .app = it.app,
                       .schedule = schedule.name});
  return {{.workflow_id = pg::copy_text(started.workflow_id)}, started.is_new};
}

Started start(const Schedule& schedule, Instant scheduled_at, std::optional<pg::Text> workflow_id) {
  // The limit may have been lowered since the schedule was made.
  if (schedule.definition.payload) queue::check_payload("payload", *schedule.definition.payload);
  const pg::Json metadata = metadata_for(schedule, scheduled_at);
  const Started started =
      schedule.definition.workflow ? start_workflow(schedule, metadata, workflow_id) : enqueue_job(schedule, metadata);
  if (started.is_new) record_run(schedule.name, scheduled_at, started.run);
  return started;
}

}  // namespace

Started start_tick(const Schedule& schedule, Instant tick) {
  if (!schedule.definition.workflow) return start(schedule, tick, std::nullopt);
  return start(schedule, tick, concat("schedule:", schedule.name, ":", iso_8601(tick)));
}

StartedWork start_now(const Schedule& schedule, Instant now) {
  const StartedWork run = start(schedule, now, std::nullopt).run;
  trim_history(schedule, 1);
  return run;
}

bool is_unfinished(const StartedWork& run) {
  if (run.job_id) return queue::is_job_live(*run.job_id);
  return run.workflow_id && workflow::is_active(*run.workflow_id);
}

}  // namespace capstan::schedule
