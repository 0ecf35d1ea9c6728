// The entry points that functions.sql declares.
#include "access/reach.hpp"
#include "core/cron/ambiguity.hpp"
#include "pg/call/call.hpp"
#include "pg/call/user_code.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/value/json.hpp"
#include "queue/store/validation.hpp"
#include "schedule/firing.hpp"
#include "schedule/manage.hpp"
#include "schedule/runs.hpp"
#include "schedule/sql_runs.hpp"
#include "schedule/ticks.hpp"

namespace capstan::schedule {
namespace {

using pg::Text;
using queue::check_name;
using queue::optional;
using queue::required;

Text name_argument(pg::Call& call) { return required(call, "schedule", check_name); }

std::optional<Text> mode_argument(pg::Call& call, Text argument, std::initializer_list<Text> choices) {
  const auto value = call.optional<Text>(argument);
  return value ? std::optional(std::data(choices)[queue::choose(argument, *value, choices)]) : std::nullopt;
}

// The argument's default cannot be told from a zone that was passed, and must not contradict a CRON_TZ= prefix.
std::optional<Text> zone_argument(pg::Call& call, std::optional<Text> declared_default) {
  const auto zone = call.optional<Text>("time_zone");
  return zone == declared_default ? std::nullopt : zone;
}

template <class T>
void change(std::optional<T>& part, const std::optional<T>& argument) {
  if (argument) part = argument;
}

void check_object(Text argument, pg::Json value) {
  queue::check_metadata(argument, value);
  if (!pg::is_json_object(value)) throw Error(sqlstate::kInvalidValue, concat(argument, " must be a JSON object"));
}

// The arguments whose meaning depends on whether the schedule runs SQL.
struct Undecided {
  std::optional<Text> queue;
  std::optional<Text> overlap = {};
};

// Takes the arguments from `queue` to `app`. Here and below, one that is NULL leaves its part of the definition alone.
Undecided read_basics(pg::Call& call, Definition& definition, std::optional<Text> default_zone) {
  Undecided undecided{.queue = optional(call, "queue", check_name)};
  change(definition.payload, optional(call, "payload", queue::check_payload));
  change(definition.workflow, optional(call, "workflow", check_name));
  definition.time_zone = zone_of(definition.cron, zone_argument(call, default_zone), definition.time_zone);
  definition.catch_up = mode_argument(call, "catch_up", {"none", "one", "all"}).value_or(definition.catch_up);
  undecided.overlap = mode_argument(call, "overlap", {"allow", "skip"});
  change(definition.app, optional(call, "app", check_name));
  return undecided;
}

// From `name` to `metadata`.
void read_run_options(pg::Call& call, Definition& definition) {
  change(definition.job_name, optional(call, "name", check_name));
  change(definition.priority, call.optional<int32_t>("priority"));
  change(definition.max_attempts, optional(call, "max_attempts", queue::check_at_least_one));
  change(definition.timeout, optional(call, "timeout", queue::check_positive));
  change(definition.expires_in, optional(call, "expires_in", queue::check_positive));
  change(definition.partition_key, optional(call, "partition_key", queue::check_key));
  change(definition.metadata, optional(call, "metadata", check_object));
}

void check_target(const Definition& definition, bool has_run_as) {
  const auto refuse_if = [](bool is_wrong, const char* message, const char* hint) {
    if (is_wrong) throw Error(sqlstate::kInvalidValue, message, {}, hint);
  };
  constexpr const char* kReplace = "To remove a part of a schedule, create it again with if_exists => 'replace'.";
  const bool has_sql = definition.sql.has_value();
  if (definition.queue.empty()) throw Error(sqlstate::kNullArgument, "queue must not be null, unless sql is given");
  refuse_if(has_sql && definition.workflow, "sql and workflow cannot both be given", kReplace);
  refuse_if(definition.job_name && (has_sql || definition.workflow), "name does not apply to sql or a workflow",
            kReplace);
  refuse_if(has_sql && definition.queue != kSqlQueue, "queue does not apply to sql",
            "Leave it out: the server runs the SQL itself, through a queue of its own.");
  if (!has_sql) queue::refuse_sql_queue(definition.queue);
  refuse_if(!has_sql && has_run_as, "run_as needs sql", "");
}

// Takes `sql` and `run_as`, and settles what waited for them.
void read_target(pg::Call& call, Definition& definition, const Undecided& undecided) {
  const std::optional<Text> sql = optional(call, "sql", pg::check_script);
  const std::optional<Text> run_as = optional(call, "run_as", check_name);
  if (sql && !definition.sql) {
    definition.queue = kSqlQueue;
    definition.overlap = "skip";
  }
  change(definition.sql, sql);
  definition.queue = undecided.queue.value_or(definition.queue);
  definition.overlap = undecided.overlap.value_or(definition.overlap);
  check_target(definition, run_as.has_value());
  access::require(definition.queue);
  if (sql || run_as) definition.run_as = access::checked_run_as(run_as, kSqlQueue);
}

Instant start_argument(pg::Call& call, Text argument) {
  const auto instant = call.required<Instant>(argument);
  if (instant == Instant::minus_infinity())
    throw Error(sqlstate::kInvalidValue, concat(argument, " must not be -infinity"));
  return instant;
}

}  // namespace

CAPSTAN_ACTIVATING_FUNCTION(schedule_create) {
  const Text name = name_argument(call);
  Definition definition{.cron = call.required<Text>("cron"), .queue = {}};
  const Undecided undecided = read_basics(call, definition, "UTC");
  const auto if_exists = queue::mode<IfExists>(call, "if_exists", {"error", "keep", "replace"});
  read_run_options(call, definition);
  read_target(call, definition, undecided);
  call.returns(create(name, definition, if_exists));
}

CAPSTAN_ACTIVATING_FUNCTION(schedule_update) {
  Schedule schedule = get_locked(name_argument(call));
  Definition definition = schedule.definition;
  definition.cron = call.defaulted<Text>("cron", definition.cron);
  const Undecided undecided = read_basics(call, definition, std::nullopt);
  read_run_options(call, definition);
  read_target(call, definition, undecided);
  call.returns(redefine(schedule, definition));
}

CAPSTAN_ACTIVATING_FUNCTION(schedule_pause) {
  Schedule schedule = get_locked(name_argument(call));
  call.returns(pause(schedule));
}

CAPSTAN_ACTIVATING_FUNCTION(schedule_resume) {
  Schedule schedule = get_locked(name_argument(call));
  call.returns(resume(schedule));
}

CAPSTAN_ACTIVATING_FUNCTION(schedule_delete) { call.returns(erase(name_argument(call))); }

CAPSTAN_ACTIVATING_FUNCTION(schedule_trigger) {
  Schedule schedule = get_locked(name_argument(call));
  schedule.last_run = start_now(schedule, pg::now());
  publish(schedule);
  call.returns_row(schedule.last_run.job_id, schedule.last_run.workflow_id);
}

CAPSTAN_ACTIVATING_FUNCTION(schedule_backfill) {
  const Text name = name_argument(call);
  const Instant since = start_argument(call, "since");
  const auto until = call.required<Instant>("until");
  if (until < since) throw Error(sqlstate::kInvalidValue, "until must not be before since");
  Schedule schedule = get_locked(name);
  call.returns(backfill(schedule, since, std::min(until, pg::now() + kMicrosecond)));
  publish(schedule);
}

CAPSTAN_ACTIVATING_FUNCTION(schedule_tick) { call.returns(fire_due(pg::now(), kBatch).runs); }

CAPSTAN_FUNCTION(cron_next) {
  const auto expression = call.required<Text>("cron");
  std::optional<Instant> tick = start_argument(call, "after");
  const Ticks ticks(expression, zone_of(expression, zone_argument(call, "UTC"), "UTC"));
  // Refuses what schedule_create would, but can preview every schedule that exists.
  if (cron::ambiguity_of(expression) && !is_stored_expression(expression)) check_unambiguous(expression);
  const int32_t count = optional(call, "ticks", queue::check_batch_size).value_or(1);
  for (int32_t done = 0; done < count && (tick = ticks.after(*tick)); ++done) {
    pg::check_interrupts();
    call.add_row(*tick);
  }
}

}  // namespace capstan::schedule
