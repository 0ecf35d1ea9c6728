#include "handler/store.hpp"
#include "pg/call/call.hpp"
#include "pg/value/text.hpp"
#include "queue/admin/manage.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/validation.hpp"
#include "schedule/manage.hpp"
#include "workflow/admin/upkeep.hpp"

namespace capstan::maintenance {

CAPSTAN_FUNCTION(queue_drop) {
  const pg::Text queue = queue::required(call, "queue", queue::check_queue);
  const auto refuse = [&](const char* user, const char* hint) {
    throw Error(sqlstate::kWrongState, concat("queue ", pg::quoted(queue), " is used by ", user), {}, hint);
  };
  call.returns(static_cast<int64_t>(queue::drop(queue, [&] {
    if (workflow::uses_queue(queue)) refuse("an active workflow", "Let its workflows finish, or cancel them.");
    if (schedule::uses_queue(queue)) refuse("a schedule", "Delete its schedules, or move them to another queue.");
    if (handler::uses_queue(queue)) refuse("a handler", "Delete its handlers.");
  })));
}

}  // namespace capstan::maintenance
