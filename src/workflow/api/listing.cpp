// The entry points of listing.sql.
#include "pg/call/statement.hpp"
#include "pg/value/json.hpp"
#include "queue/api/selectors.hpp"
#include "queue/listing/page.hpp"
#include "queue/store/check_queue.hpp"
#include "workflow/admin/bulk.hpp"
#include "workflow/api/arguments.hpp"
#include "workflow/store/status.hpp"

namespace capstan::workflow {
namespace {

Search search_for(Text status, const queue::Filter& filter) {
  if (filter.queue) access::require(*filter.queue);
  return {parse_status(status), filter, access::reaches};
}

Search search_of(pg::Call& call) {
  const queue::Filter filter = queue::filter_selector(call, queue::Kind::workflow);
  return search_for(call.required<Text>("status"), filter);
}

void answer(pg::Call& call, const queue::StepResult& result) { call.returns_row(result.affected, result.cursor); }

pg::Value waits_of(const Workflow& workflow) {
  static pg::Statement waits("SELECT waiting_for FROM capstan.workflows WHERE workflow_id = $1");
  if (!workflow.is_active() || !workflow.get(flow::kHasWaited)) return {};
  const pg::Records found = waits.run(workflow.workflow_id());
  return found.empty() ? pg::Value{} : found.front().values().front();
}

// The columns of the view workflows.
void add_workflow(queue::Page& page, const Workflow& row, const std::optional<queue::Entry>& entry, Instant now) {
  using namespace flow;  // NOLINT(google-build-using-namespace)
  using pg::to_value;
  const auto text = [&](auto column) { return to_value(row.get(column)); };
  const auto json = [&](auto column) { return to_value(pg::detached(row.get(column))); };
  const std::optional<Text> holder = entry ? entry->get(queue::entry::kWorker) : std::nullopt;
  page.add_row(row.get(kInput), {text(kWorkflowId),
                                 text(kName),
                                 to_value(status_of(row, entry, now)),
                                 text(kQueue),
                                 page.excerpt(row.get(kInput)),
                                 page.excerpt(row.get(kOutput)),
                                 json(kError),
                                 entry ? entry->value(queue::entry::kAttempts) : row.value(kAttempts),
                                 holder ? to_value(holder) : text(kWorker),
                                 text(kApp),
                                 text(kAppVersion),
                                 text(kParentId),
                                 text(kForkedFrom),
                                 text(kSchedule),
                                 text(kDedupKey),
                                 json(kAttributes),
                                 json(kMetadata),
                                 row.value(kCreatedAt),
                                 row.value(kStartedAt),
                                 row.value(kDeadline),
                                 row.value(kFinishedAt),
                                 waits_of(row),
                                 row.value(kPriority),
                                 text(kPartitionKey),
                                 row.value(kMaxAttempts),
                                 entry ? entry->value(queue::entry::kRunAt) : pg::Value{},
                                 text(kCancelReason),
                                 to_value(queue::order_key_in(row, kOrderKey, kPartitionKey))});
}

}  // namespace

CAPSTAN_FUNCTION(workflow_list) {
  const auto status = call.defaulted<Text>("status", "all");
  const Search search = search_for(status, queue::parse_filter(call.optional<Json>("filter"), queue::Kind::workflow));
  queue::Page page(call, search.identity(), "max_workflows");
  walk_workflows(search, page.walk(), [&](const Workflow& row, const std::optional<queue::Entry>& entry, Instant now) {
    add_workflow(page, row, entry, now);
    return true;
  });
  page.finish();
}

CAPSTAN_FUNCTION(workflow_cancel_all) {
  const Search search = search_of(call);
  const Reach reach = reach_of(call);
  const bool graceful = call.defaulted("graceful", false);
  answer(call, cancel_matching(search, reach, graceful, queue::BulkStep(call, "max_workflows")));
}

CAPSTAN_ACTIVATING_FUNCTION(workflow_resume_all) {
  const Search search = search_of(call);
  const Placement placement{optional(call, "queue", queue::check_queue), optional(call, "app_version", check_name)};
  answer(call, resume_matching(search, placement, queue::BulkStep(call, "max_workflows")));
}

CAPSTAN_FUNCTION(workflow_delete_all) {
  const Search search = search_of(call);
  const Reach reach = reach_of(call);
  answer(call, delete_matching(search, reach, queue::BulkStep(call, "max_workflows")));
}

}  // namespace capstan::workflow
