// An app's name is shared by all queues, and its latest version decides who runs its workflows.
#pragma once

#include "pg/value/value.hpp"

namespace capstan::access {

// Raises 42501 if the app owns a queue that the caller does not reach, or owns none and has work in such a queue.
void require_app(std::optional<pg::Text> app);

}  // namespace capstan::access
