#include "workflow/admin/fork.hpp"

#include "pg/call/statement.hpp"
#include "pg/value/json.hpp"
#include "pg/value/json_parts.hpp"
#include "pg/value/text.hpp"
#include "queue/store/validation.hpp"
#include "workflow/messaging/events.hpp"
#include "workflow/messaging/streams.hpp"
#include "workflow/run/start.hpp"
#include "workflow/step/graceful_cancel.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/reach.hpp"

namespace capstan::workflow {
namespace {

bool has_failed(const pg::Row& recorded) {
  return recorded.has(step::kError) || recorded.get(step::kStatus) == kCancelledStep;
}

int32_t find_cut(const Workflow& source, const ForkRequest& request) {
  if (!request.from_point) return request.from_step;
  const ForkPoint point = *request.from_point;
  std::optional<int32_t> cut;
  const auto look = [&](pg::Row& row) {
    const bool matches = point == ForkPoint::step_named ? row.get(step::kStepName) == request.step_name
                                                        : point == ForkPoint::last_step || has_failed(row);
    if (matches || (!cut && point == ForkPoint::last_failure)) cut = row.get(step::kStepId);
    return !matches;
  };
  pg::OpenTable steps(step::table, pg::Access::read);
  steps.scan(step::kPrimaryKey, {.equal = {source.value(flow::kId)}}, look, pg::Direction::backward);
  if (cut) return *cut;
  throw Error(sqlstate::kNotFound, concat("workflow ", pg::quoted(request.source_id), " has no step",
                                          request.step_name ? " named " + pg::quoted(*request.step_name) : ""));
}

void replace_children(pg::Row& copy, Json replacements) {
  static pg::Statement replace_in_outcomes(R"(
      SELECT coalesce(jsonb_agg(
          outcome || jsonb_build_object('workflow_id', coalesce($2 -> (outcome ->> 'workflow_id'), outcome -> 'workflow_id'))
          ORDER BY position), '[]')
      FROM jsonb_array_elements($1) WITH ORDINALITY AS outcomes (outcome, position))");
  const std::optional<Text> child_id = copy.get(step::kChildId);
  if (const auto replacement = child_id ? pg::json_string_member(replacements, *child_id) : std::nullopt) {
    if (!copy.has(step::kRequestedId)) copy.set(step::kRequestedId, child_id);
    copy.set(step::kChildId, replacement);
  }
  const std::optional<Json> outcomes = copy.get(step::kOutput);
  if (outcomes && copy.has(step::kStatus) && copy.get(step::kStepName) == builtin::kAwait) {
    copy.set(step::kOutput, replace_in_outcomes.run(*outcomes, replacements).front().get<Json>(0));
  }
}

void copy_steps(const Workflow& source, int32_t cut, const Workflow& copy, std::optional<Json> replacements) {
  pg::OpenTable steps(step::table, pg::Access::write);
  steps.scan(step::kPrimaryKey, {.equal = {source.value(flow::kId)}, .at_most = pg::to_value(cut - 1)},
             [&](pg::Row& row) {
               const pg::Scratch scratch;
               row.set(step::kWorkflow, copy.id());
               if (replacements) replace_children(row, *replacements);
               steps.insert(row);
               return true;
             });
}

}  // namespace

Text fork(const ForkRequest& request) {
  // Locked, so that its steps, events and streams are copied as of one moment.
  const LockedWorkflow run = lock_workflow(request.source_id, EntryLock::shared);
  const Workflow& source = run.workflow;
  const int32_t cut = find_cut(source, request);

  Workflow copy = draft_workflow({.name = source.get(flow::kName),
                                  .input = source.get(flow::kInput),
                                  .workflow_id = request.new_id,
                                  .queue = source.get(flow::kQueue),
                                  .priority = source.get(flow::kPriority),
                                  .timeout = request.timeout ? request.timeout : source.get(flow::kTimeout),
                                  .max_attempts = source.get(flow::kMaxAttempts),
                                  .partition_key = source.get(flow::kPartitionKey),
                                  .attributes = source.get(flow::kAttributes),
                                  .metadata = source.get(flow::kMetadata),
                                  .app = source.get(flow::kApp),
                                  .app_version = source.get(flow::kAppVersion),
                                  .graceful_timeout = source.get(flow::kGracefulTimeout),
                                  .order_key = source.get(flow::kOrderKey)},
                                 run.now);
  request.placement.apply_to(copy);
  copy.set(flow::kForkedFrom, source.workflow_id());
  copy.set(flow::kForkSource, source.id());
  carry_cancel(source, cut, copy);
  if (const std::optional<Workflow> existing = Workflows(pg::Access::write).add(copy)) {
    require_in_reach(*existing);
    throw_id_in_use(copy.workflow_id());
  }

  copy_steps(source, cut, copy, request.replace_children);
  copy_events(source, {source, cut}, copy);
  copy_streams(source, {source, cut}, copy);
  entry::add(copy);
  count_start(copy);
  return copy.workflow_id();
}

void check_child_map(Text argument, Json value) {
  static pg::Statement list("SELECT value #>> '{}', jsonb_typeof(value) = 'string' FROM jsonb_each($1)");
  const auto refusal = [&] {
    return Error(sqlstate::kInvalidValue, concat(argument, " must be a JSON object that maps ids to ids"));
  };
  if (!pg::is_json_object(value)) throw refusal();
  for (const pg::Record& member : list.run(value)) {
    if (!member.get<bool>(1)) throw refusal();
    queue::check_key(concat("an id in ", argument), member.get<Text>(0));
  }
}

}  // namespace capstan::workflow
