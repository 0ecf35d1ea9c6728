// The server's SQL workers, in shared memory: what each is doing, and which databases are waiting for one.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "handler/store.hpp"

namespace capstan::handler::slots {

// A copy of a Source.
class Assignment {
 public:
  Assignment() = default;
  explicit Assignment(Source source);
  [[nodiscard]] Source source() const { return {queue_.data(), group_.data()}; }

 private:
  std::array<char, 256> queue_{};
  std::array<char, 256> group_{};
};

enum class State {
  vacant,
  starting,
  busy,
  idle,
  // Its process ended while it had work. It stays taken for a moment, so that one which cannot start is not hurried.
  failed,
};

struct Slot {
  State state = State::vacant;
  Instant since;
  uint32_t database = 0;
  pg::RoleId role = 0;
  // Tells this use of the slot from earlier ones.
  uint64_t ticket = 0;
  int32_t pid = 0;
  size_t process = 0;
  bool is_dismissed = false;
  Assignment assignment;
  // Zero until it has claimed a job.
  uint64_t task = 0;
  // Only while users' code runs.
  std::optional<Lease> lease;
  std::optional<Instant> interrupted_at;
};

// Those that are not vacant.
std::vector<Slot> of_database(uint32_t database);

struct Status {
  size_t taken = 0;
  std::optional<Instant> waiting_since;
  bool lacks_process = false;
};
Status status(uint32_t database);

// For a database's background worker.

enum class Need {
  first,    // for a task that has no worker at all: it goes before others, and busy workers make room for it
  further,  // idle workers make room for it
  ahead,    // for a tick that is near: it gets only room that is free
};

struct Request {
  uint32_t database = 0;
  pg::RoleId role = 0;
  Source source;
  Need need = Need::first;
};
enum class Answer { granted, no_slot, no_process };
// Wakes an idle worker of that role, or starts one.
Answer request_worker(const Request& request);

struct Shortage {
  bool is_waiting = false;
  bool lacks_process = false;
  // A first request was refused.
  bool is_starving = false;
  // One was granted, so the database goes to the back of the line.
  bool was_served = false;
};
// After each round of requests. It lapses unless it is repeated.
void report(uint32_t database, const Shortage& shortage);

// Cancels the code that runs under this lease, and ends its process if that has been ignored for a while.
void interrupt(Lease lease);
// Ends the database's workers, whatever they are doing.
void terminate_all(uint32_t database);
// Rises whenever a worker of any database ends while it has work.
uint64_t failures();

// For a SQL worker.

// Takes the slot that this process was started for, until it exits. Nothing if that was too long ago.
std::optional<Slot> take_own();
// Sleeps until there is an assignment. Nothing once the worker is to leave.
std::optional<Assignment> await_assignment(bool may_stay);
void finish_assignment();
// Counts this worker among those of the task, unless it has that many.
bool try_join(uint64_t task, int32_t concurrency);
// Whether it has had its turn, and is to make room.
bool should_yield();

// While one exists, interrupt reaches this process.
class Running : Pinned {
 public:
  explicit Running(Lease lease);
  ~Running();
};

}  // namespace capstan::handler::slots
