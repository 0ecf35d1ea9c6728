#include "workflow/store/outcomes.hpp"

#include <tuple>

#include "workflow/store/inbox.hpp"
#include "workflow/store/signals.hpp"

namespace capstan::workflow {

void add_outcome(pg::JsonBuilder& outcomes, Text workflow_id, const std::optional<Workflow>& workflow) {
  outcomes.open_object().key("workflow_id").add(workflow_id);
  outcomes.key("status").add(workflow ? workflow->get(flow::kState) : "deleted");
  for (const auto column : {flow::kOutput, flow::kError}) {
    const std::optional<Json> json = workflow ? workflow->get(column) : std::nullopt;
    outcomes.key(column.name);
    if (json) {
      outcomes.add(*json);
    } else {
      outcomes.add_null();
    }
  }
  outcomes.close();
}

void report_to_parent(Workflows& workflows, Workflow& child, Instant now) {
  const std::optional<Text> topic = child.get(flow::kParentTopic);
  if (!topic) return;
  child.set(flow::kParentTopic, std::nullopt);
  const pg::Scratch scratch;
  const std::optional<Workflow> parent = workflows.find(child.get(flow::kParent).value());
  if (!parent) return;

  pg::JsonBuilder outcome;
  add_outcome(outcome, child.workflow_id(), child.is_active() ? std::nullopt : std::optional(child));
  pg::Row row = draft_message(parent->id(), next_ordinal(), *topic, outcome.finish(), now);
  Messages(pg::Access::write).insert(row);
  Wakes(pg::Access::write).add(parent->id(), parent->get(flow::kQueue), child.id());
}

void drop_reports_if_deleted(Workflows& workflows, int64_t parent) {
  if (workflows.find(parent)) return;
  Messages messages(pg::Access::write);
  messages.scan(message::kPrimaryKey, {.equal = {pg::to_value(parent)}}, [&](pg::Row& row) {
    // If it is taken, that is by another call of this.
    std::ignore = messages.try_remove(row);
    return true;
  });
}

}  // namespace capstan::workflow
