// Creating and changing schedules, and what other features need to know of them.
#pragma once

#include "schedule/store.hpp"
#include "shmem/wait/waiters.hpp"
#include "workflow/admin/apps.hpp"

namespace capstan::schedule {

// Woken when a schedule or a handler may have work sooner than before, or a SQL worker is free.
inline constexpr shmem::WaitKey kChangedKey = 0x5343'4845'4455'4c45;

enum class IfExists { error, keep, replace };

// These two return the next tick. A definition without an app leaves the owner as it is.
std::optional<Instant> create(pg::Text name, const Definition& definition, IfExists if_exists);
std::optional<Instant> redefine(Schedule& schedule, Definition definition);

// These two return whether they changed the pause.
bool pause(Schedule& schedule);
bool resume(Schedule& schedule);

// Saves a caller's changes, and sees to it that the background worker acts on them.
void publish(const Schedule& schedule);

bool uses_queue(pg::Text queue);

// Returns how many schedules it moved.
int64_t rename_app(const workflow::AppRename& rename);

}  // namespace capstan::schedule
