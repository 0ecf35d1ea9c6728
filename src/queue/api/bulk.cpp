// The entry points of bulk.sql.
#include "queue/admin/bulk.hpp"
#include "queue/api/selectors.hpp"
#include "queue/store/check_queue.hpp"

namespace capstan::queue {
namespace {

Text queue_of(pg::Call& call) { return required(call, "queue", check_queue); }
std::optional<Text> destination_of(pg::Call& call) { return optional(call, "to_queue", check_queue); }

JobSearch search_of(pg::Call& call) {
  const Text queue = queue_of(call);
  const Filter filter = filter_selector(call, Kind::job);
  return {queue, states_selector(call), filter};
}

void answer(pg::Call& call, const StepResult& result) { call.returns_row(result.affected, result.cursor); }

}  // namespace

CAPSTAN_ACTIVATING_FUNCTION(queue_redrive_all) {
  const Text queue = queue_of(call);
  const Filter filter = filter_selector(call, Kind::job);
  const std::optional<Text> to_queue = destination_of(call);
  answer(call, redrive_all(queue, filter, to_queue, BulkStep(call, "max_jobs")));
}

CAPSTAN_FUNCTION(queue_cancel_all) {
  const JobSearch search = search_of(call);
  const bool keep = call.defaulted("keep", false);
  answer(call, cancel_all(search, keep, BulkStep(call, "max_jobs")));
}

CAPSTAN_FUNCTION(queue_purge_all) {
  const JobSearch search = search_of(call);
  answer(call, purge_all(search, BulkStep(call, "max_jobs")));
}

CAPSTAN_FUNCTION(queue_update_all) {
  const JobSearch search = search_of(call);
  const JobChanges changes{.run_now = call.defaulted("run_now", false),
                           .priority = call.optional<int32_t>("priority"),
                           .max_attempts = optional(call, "max_attempts", check_at_least_one),
                           .lease_duration = optional(call, "lease_duration", check_positive),
                           .dead_retention = optional(call, "dead_retention", check_not_negative),
                           .done_retention = optional(call, "done_retention", check_not_negative),
                           .to_queue = destination_of(call)};
  answer(call, update_all(search, changes, BulkStep(call, "max_jobs")));
}

}  // namespace capstan::queue
