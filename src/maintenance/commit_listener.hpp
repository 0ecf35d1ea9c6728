// How commits wake the background worker. It only observes: no wake-up that is meant for a claim ends here.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "shmem/wait/waiters.hpp"

namespace capstan::maintenance {

class CommitListener {
 public:
  enum class Purpose { notifying, dispatching };

  // Listens to these wait keys in place of the purpose's earlier ones, and always to changes of schedules. Call it
  // before looking for work.
  void listen(Purpose purpose, std::vector<shmem::WaitKey> wait_keys);

  // Returns whether it rang. It does not say for which topic.
  bool wait(Duration timeout);

 private:
  std::array<std::vector<shmem::WaitKey>, 2> wait_keys_;
  std::optional<shmem::Waiter> waiter_;
  bool may_have_missed_a_commit_ = false;
};

}  // namespace capstan::maintenance
