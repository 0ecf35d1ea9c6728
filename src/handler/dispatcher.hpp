// Sending SQL workers to where there are jobs for them.
#pragma once

#include <map>
#include <vector>

#include "core/function_ref.hpp"
#include "shmem/wait/waiters.hpp"

namespace capstan::handler {

class Dispatcher {
 public:
  using Listen = FunctionRef<void(std::vector<shmem::WaitKey>)>;

  // Says what to listen to before it looks, and returns when to look again.
  Instant run(Listen listen);

 private:
  // When each source last got a worker. The one that has waited longest goes first.
  std::map<uint64_t, Instant> served_at_;
};

}  // namespace capstan::handler
