// What happens to workflows with no call from their owner: wake-ups, deadlines, retention and exhaustion.
#pragma once

#include "queue/sweep.hpp"

namespace capstan::workflow {

// Tells the queue whom to call. Once, when the library is loaded.
void install_hooks();

// Counts the workflows woken, cancelled and deleted. Never waits: one that is locked is left for the next sweep.
queue::Swept sweep(std::optional<pg::Text> queue, size_t max_rows, Instant now);

// Whether an active workflow is on this queue.
bool uses_queue(pg::Text queue);

}  // namespace capstan::workflow
