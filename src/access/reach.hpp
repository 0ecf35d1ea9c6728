// Which queues a call may touch. The server has checked that the role may call the function at all; its reach is the
// queues for which it was given a level that includes that function. A background process's own work reaches all.
#pragma once

#include <memory>

#include "access/queue_set.hpp"

namespace capstan::access {

inline constexpr std::string_view kNotAllowed = "42501";

// Of the entry point that is running. It stays the same for the whole call.
const QueueSet& reach();

// For what the caller names by id or lease: where this is false, do as if it did not exist.
inline bool reaches(pg::Text queue) { return reach().has(queue); }
// Whether the caller may read what work in the queue leaves behind, as a producer of that queue may.
bool may_read_results_of(pg::Text queue);

// Each raises 42501. The first is for a queue that the caller has named, since its message repeats the name.
void require(pg::Text queue);
[[noreturn]] void throw_out_of_reach();
void require_all_queues(pg::Text hint = {});

// What a role reaches through the function or view of that name.
std::shared_ptr<const QueueSet> reach_of(uint32_t role, pg::Text object);

}  // namespace capstan::access
