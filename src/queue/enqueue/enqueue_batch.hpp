// Adding many jobs at once, with ids in the order given.
#pragma once

#include "queue/enqueue/enqueue.hpp"

namespace capstan::queue {

// All or nothing. Sets each item's id to that of its job, or of the key's holder.
void enqueue_batch(const Options& options, std::span<Item> items);

}  // namespace capstan::queue
