// Rows that ask a sweep to do something soon. Any transaction can add one without waiting for another.
#pragma once

#include "pg/value/text.hpp"
#include "queue/store/zones.hpp"
#include "shmem/wait/waiters.hpp"

namespace capstan::queue {

inline constexpr Lane kNoteLane = Lane::of(zone::kNotes);

// The instant is by the real clock, since notes wait for transactions, not for any time that a user has set.
inline Place note_place(Instant due) { return {kNoteLane, {}, {due, static_cast<int64_t>(pg::random_word())}}; }

// The background worker listens here.
inline constexpr shmem::WaitKey kNotesKey = 18;

}  // namespace capstan::queue
