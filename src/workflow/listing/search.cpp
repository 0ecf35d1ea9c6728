#include "workflow/listing/search.hpp"

#include <algorithm>

#include "pg/value/json.hpp"
#include "pg/value/text.hpp"
#include "queue/store/validation.hpp"
#include "workflow/store/status.hpp"

namespace capstan::workflow {
namespace {

constexpr std::array<Text, 11> kStatuses = {"delayed",   "enqueued", "running", "suspended", "succeeded", "failed",
                                            "cancelled", "dead",     "active",  "settled",   "all"};

// An error is JSON, in whose text a quote or a line break has been escaped.
bool mentions(std::optional<Json> error, Text wanted) {
  if (!error) return false;
  const Text text = pg::json_text(*error);
  const std::string escaped = pg::quoted(wanted);
  return text.find(wanted) != Text::npos || text.find(Text(escaped).substr(1, escaped.size() - 2)) != Text::npos;
}

}  // namespace

Text parse_status(Text status) { return kStatuses.at(queue::choose_among("status", status, kStatuses)); }

bool Search::matches(const Workflow& workflow, const std::optional<queue::Entry>& entry, Instant now) const {
  using queue::is_contained;
  using queue::is_equal;
  const bool has_status = status == "all" || status == (workflow.is_active() ? "active" : "settled") ||
                          status == status_of(workflow, entry, now);
  const std::optional<Text> holder = entry ? entry->get(queue::entry::kWorker) : std::nullopt;
  const std::optional<Instant> run_at = entry ? std::optional(entry->get(queue::entry::kRunAt)) : std::nullopt;
  return has_status && admits_queue(workflow.get(flow::kQueue)) && is_equal(filter.name, workflow.get(flow::kName)) &&
         is_equal(filter.queue, workflow.get(flow::kQueue)) && is_equal(filter.app, workflow.get(flow::kApp)) &&
         is_equal(filter.app_version, workflow.get(flow::kAppVersion)) &&
         is_equal(filter.schedule, workflow.get(flow::kSchedule)) &&
         is_equal(filter.parent_id, workflow.get(flow::kParentId)) &&
         is_equal(filter.partition_key, workflow.get(flow::kPartitionKey)) &&
         is_equal(filter.order_key, queue::order_key_in(workflow, flow::kOrderKey, flow::kPartitionKey)) &&
         is_equal(filter.dedup_key, workflow.get(flow::kDedupKey)) &&
         is_equal(filter.worker, holder ? holder : workflow.get(flow::kWorker)) &&
         filter.created.admits(workflow.get(flow::kCreatedAt)) && filter.run.admits(run_at) &&
         filter.finished.admits(workflow.get(flow::kFinishedAt)) &&
         is_contained(filter.attributes, workflow.get(flow::kAttributes)) &&
         is_contained(filter.metadata, workflow.get(flow::kMetadata)) &&
         is_contained(filter.payload, workflow.get(flow::kInput)) &&
         (!filter.error || mentions(workflow.get(flow::kError), *filter.error));
}

}  // namespace capstan::workflow
