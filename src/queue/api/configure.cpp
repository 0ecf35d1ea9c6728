// The entry points of settings.sql and configure.sql.
#include "queue/admin/configure.hpp"
#include "access/apps.hpp"
#include "pg/call/call.hpp"
#include "pg/call/module.hpp"
#include "pg/call/statement.hpp"
#include "queue/admin/groups.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

// The arguments have the names of the columns.
pg::Row read_settings(pg::Call& call) {
  pg::Row given;
  Settings unused;
  each_setting(unused, [&]<class T>(Nullable<T> column, auto& /*field*/, void (*check)(Text, T)) {
    call.seek(column.name);
    given.set(column, optional(call, column.name, check));
  });
  if (const std::optional<Text> typed = given.get(setting::kOnExhausted))
    given.set(setting::kOnExhausted, kOnExhaustedNames.at(static_cast<size_t>(parse_on_exhausted(*typed))));
  return given;
}

}  // namespace

CAPSTAN_FUNCTION(queue_configure) {
  // The limit spares it the search for queues that have no settings.
  static pg::Statement describe("SELECT * FROM capstan.queues WHERE queue = $1 LIMIT 1");
  const Text queue = required(call, "queue", check_queue);
  const pg::Row given = read_settings(call);
  if (given.has(setting::kDeadLetterQueue)) access::require(*given.get(setting::kDeadLetterQueue));
  if (given.has(setting::kApp) && given.get(setting::kApp) != settings_of(queue)->app)
    access::require_app(given.get(setting::kApp));
  call.seek("app_version");
  configure(queue,
            {
                .given = given,
                .app_version = optional(call, "app_version", check_name),
                .reset = call.defaulted<pg::Vector<Text>>("reset", {}),
                .if_exists = mode<IfExists>(call, "if_exists", {"merge", "replace", "keep", "replace_if_latest"}),
            });
  // Only the background worker can send notifications.
  if (settings_of(queue)->notify) require_worker();
  call.set_result_row(describe.run(queue).at(0).values());
}

CAPSTAN_FUNCTION(queue_pause) {
  const Text queue = required(call, "queue", check_queue);
  const std::optional<Text> partition_key = text_selector(call, "partition_key", check_key);
  call.returns(pause(queue, partition_key, call.defaulted("until", Instant::infinity())));
}

CAPSTAN_FUNCTION(queue_resume) {
  const Text queue = required(call, "queue", check_queue);
  call.returns(resume(queue, text_selector(call, "partition_key", check_key)));
}

CAPSTAN_FUNCTION(queue_subscribe) {
  const Text queue = required(call, "queue", check_queue);
  const Text group = required(call, "consumer_group", check_name);
  call.returns(subscribe(queue, group, call.defaulted("backlog", false)));
}

CAPSTAN_FUNCTION(queue_unsubscribe) {
  const Text queue = required(call, "queue", check_queue);
  call.returns(unsubscribe(queue, required(call, "consumer_group", check_name)));
}

}  // namespace capstan::queue
