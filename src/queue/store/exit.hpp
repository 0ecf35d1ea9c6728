// The two ways out of the state machine. Every attempt, and every live entry, ends here and says why.
//
// Whatever needs to see endings belongs in exit.cpp. An ending can come inside a claim that holds the limit lock,
// so an observer may count, or ask for something in aftermath.hpp. It must not wait, or change another entry.
//
// Like Entries::try_save, these never wait, and return false if another transaction has the row.
#pragma once

#include "queue/store/entries.hpp"

namespace capstan::queue {

enum class AttemptOutcome {
  succeeded,
  failed,
  lapsed,
  handed_back,  // by its worker, as when a workflow suspends
  interrupted,  // by somebody else, as with a cancel
};

enum class Outcome {
  succeeded,
  failed,  // a workflow that gave up
  exhausted,
  dropped,
  forwarded,
  expired,
  cancelled,
  replaced,
  purged,
};

// What is left of a settled entry.
enum class Remains { nothing, dead, done };

// Ends the attempt under way, if there is one, of an entry that stays live. It is pending when `go_on` changes it.
[[nodiscard]] bool try_end_attempt(Entries& entries, Entry& row, AttemptOutcome outcome, Instant now,
                                   FunctionRef<void()> go_on);

// Ends a live entry, and with it any attempt. Of one that has settled before, this only changes the remains.
[[nodiscard]] bool try_settle(Entries& entries, Entry& row, Outcome outcome, Remains remains, Instant now);

// Tells those who wait for the job, once its row has been written. try_settle does this itself.
void announce_ending(const Entry& row);

// Deletes the remains of a settled entry that the caller adds again under the same id.
[[nodiscard]] bool try_discard(Entries& entries, Entry& settled);

}  // namespace capstan::queue
