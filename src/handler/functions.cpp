// The entry points that functions.sql and views.sql declare.
#include "handler/routing.hpp"
#include "handler/slots.hpp"
#include "handler/sql_worker.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/maintenance_settings.hpp"
#include "pg/value/json.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/schedule_runs.hpp"
#include "queue/store/settings.hpp"
#include "schedule/manage.hpp"

namespace capstan::handler {
namespace {

using queue::check_name;
using queue::check_queue;
using queue::optional;
using queue::required;

}  // namespace

CAPSTAN_ACTIVATING_FUNCTION(handler_create) {
  const Text queue = required(call, "queue", check_queue);
  const Text signature = required(call, "function", queue::check_key);
  const Text name = optional(call, "name", check_name).value_or("");
  const int32_t concurrency = optional(call, "concurrency", queue::check_at_least_one).value_or(1);
  const std::optional<Text> run_as = optional(call, "run_as", check_name);
  const std::optional<Text> group = optional(call, "consumer_group", check_name);
  queue::refuse_sql_queue(queue);
  const Handler handler{.source = {queue, queue::checked_group(queue, *queue::settings_of(queue), group)},
                        .name = name,
                        .role = access::checked_run_as(run_as, queue),
                        .function = pg::parse_function("function", signature),
                        .concurrency = concurrency};
  if (const std::optional<std::string> obstacle = obstacle_for(handler)) throw Error(sqlstate::kWrongState, *obstacle);
  save(handler);
  shmem::wake_at_commit(schedule::kChangedKey);
}

CAPSTAN_FUNCTION(handler_delete) {
  const Text queue = required(call, "queue", check_queue);
  const Text name = optional(call, "name", check_name).value_or("");
  call.returns(erase({queue, optional(call, "consumer_group", check_name).value_or("")}, name));
}

CAPSTAN_FUNCTION(current_job) {
  using namespace queue::entry;  // NOLINT(google-build-using-namespace)
  const std::optional<Lease> lease = lease_in_hand();
  const std::optional<queue::Entry> row = lease ? queue::Entries(pg::Access::read).find(*lease) : std::nullopt;
  if (!row) return call.returns(std::nullopt);
  const Instant timeout = queue::timeout_of(*row);
  call.returns_row(row->get(kId), row->get(kQueue), row->get(kName), pg::detached(row->get(kPayload)),
                   pg::detached(row->get(kMetadata)), row->get(kAttempts), queue::max_attempts_of(*row),
                   row->get(kPriority), row->get(kPartitionKey), row->get(kEnqueuedAt), row->get(kBatch),
                   timeout.finite() ? std::optional(timeout) : std::nullopt);
}

CAPSTAN_ENTRY_POINT(handler_status, pg::Frame::passive) {
  const Source source{call.required<Text>("queue"), call.required<Text>("consumer_group")};
  const std::optional<Handler> handler = find(source, call.required<Text>("name"));
  if (!handler) return call.returns(std::nullopt);
  const auto running =
      std::ranges::count(slots::of_database(pg::installation().database), key_of(*handler), &slots::Slot::task);
  call.returns_row(static_cast<int32_t>(running), obstacle_for(*handler));
}

CAPSTAN_ENTRY_POINT(sql_worker_status, pg::Frame::passive) {
  const slots::Status status = slots::status(pg::installation().database);
  call.returns_row(static_cast<int32_t>(status.taken), static_cast<int32_t>(pg::max_sql_workers()),
                   status.waiting_since, status.lacks_process);
}

}  // namespace capstan::handler
