#include "maintenance/doorbell.hpp"

#include <utility>

#include "pg/settings.hpp"
#include "pg/shared_memory.hpp"
#include "schedule/manage.hpp"

namespace capstan::maintenance {

void Doorbell::listen(std::vector<shmem::Topic> topics) {
  topics.push_back(schedule::kChangedTopic);
  if (waiter_ && topics == topics_) return;
  topics_ = std::move(topics);
  waiter_.emplace(topics_, shmem::Appetite{});
  may_have_missed_a_ring_ = true;
}

bool Doorbell::wait(Duration timeout) {
  if (std::exchange(may_have_missed_a_ring_, false)) return true;
  if (waiter_) return waiter_->sleep(pg::real_now() + timeout);
  pg::sleep_on_latch(timeout);
  return false;
}

}  // namespace capstan::maintenance
