// The entry points of batches.sql.
#include "queue/batch/batches.hpp"
#include "pg/call/call.hpp"
#include "pg/value/json.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {

CAPSTAN_ACTIVATING_FUNCTION(batch_create) {
  constexpr Duration kDefaultRetention = Duration::seconds(7 * 86400);
  const Text name = required(call, "batch", check_name);
  const std::optional<Text> finish_queue = optional(call, "finish_queue", check_queue);
  const std::optional<Text> finish_name = optional(call, "finish_name", check_name);
  const std::optional<Json> finish_payload = optional(call, "finish_payload", check_payload);
  const Duration retention = optional(call, "retention", check_not_negative).value_or(kDefaultRetention);
  if (!finish_queue && (finish_name || finish_payload))
    throw Error(sqlstate::kInvalidValue, concat(finish_name ? "finish_name" : "finish_payload", " needs finish_queue"));
  create_batch({name, finish_queue, finish_name,
                finish_payload ? *finish_payload : pg::JsonBuilder().open_object().close().finish(), retention});
  call.returns(name);
}

CAPSTAN_FUNCTION(batch_seal) { call.returns(seal_batch(required(call, "batch", check_name))); }

CAPSTAN_FUNCTION(batch_cancel) {
  call.returns(static_cast<int64_t>(cancel_batch(required(call, "batch", check_name))));
}

CAPSTAN_FUNCTION(batch_delete) { call.returns(delete_batch(required(call, "batch", check_name))); }

}  // namespace capstan::queue
