// The entry points of topics.sql.
#include "queue/topic/topics.hpp"
#include "pg/call/call.hpp"
#include "queue/store/check_queue.hpp"

namespace capstan::queue {

CAPSTAN_FUNCTION(topic_bind) {
  const Text pattern = required(call, "pattern", check_pattern);
  const Text queue = required(call, "queue", check_queue);
  call.returns(bind_topic(pattern, queue));
}

CAPSTAN_FUNCTION(topic_unbind) {
  const Text pattern = required(call, "pattern", check_pattern);
  const Text queue = required(call, "queue", check_queue);
  call.returns(unbind_topic(pattern, queue));
}

}  // namespace capstan::queue
