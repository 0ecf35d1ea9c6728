#include "maintenance/commit_listener.hpp"

#include <utility>

#include "pg/catalog/settings.hpp"
#include "pg/process/shared_memory.hpp"
#include "queue/store/notes.hpp"
#include "schedule/manage.hpp"

namespace capstan::maintenance {

void CommitListener::listen(Purpose purpose, std::vector<shmem::WaitKey> wait_keys) {
  std::vector<shmem::WaitKey>& own = wait_keys_.at(static_cast<size_t>(purpose));
  if (waiter_ && wait_keys == own) return;
  own = std::move(wait_keys);
  std::vector<shmem::WaitKey> all{schedule::kChangedKey, queue::kNotesKey};
  for (const std::vector<shmem::WaitKey>& some : wait_keys_) all.insert(all.end(), some.begin(), some.end());
  waiter_.emplace(all, shmem::Demand{});
  may_have_missed_a_commit_ = true;
}

bool CommitListener::wait(Duration timeout) {
  if (std::exchange(may_have_missed_a_commit_, false)) return true;
  if (waiter_) return waiter_->sleep(pg::real_now() + timeout);
  pg::sleep_on_latch(timeout);
  return false;
}

}  // namespace capstan::maintenance
