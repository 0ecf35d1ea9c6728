#include "handler/slots.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>

#include "pg/catalog/maintenance_settings.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/process/background.hpp"
#include "pg/process/shared_memory.hpp"

namespace capstan::handler::slots {
namespace {

constexpr pg::BackgroundProgram kProgram{"pg_capstan sql worker", "capstan_sql_worker_main", false};

constexpr Duration kLongestStart = Duration::seconds(30);
constexpr Duration kRestAfterFailure = Duration::seconds(1);
constexpr Duration kLongestIdle = Duration::seconds(3);
constexpr Duration kTurn = Duration::milliseconds(250);
constexpr Duration kGraceAfterCancel = Duration::seconds(2);
constexpr Duration kReportLifetime = Duration::seconds(2);

struct Report {
  uint32_t database = 0;
  Instant made_at = Instant::minus_infinity();
  Instant waiting_since;
  Instant starving_since = Instant::infinity();
  bool lacks_process = false;
};

// There cannot be more SQL workers, nor more databases with a background worker, than the server has room for.
struct Cell {
  Slot slot;
  // The secret of the lease whose code is to be cancelled. A signal handler reads it.
  std::atomic<int64_t> cancelled;
  Report report;
};

struct Header {
  uint64_t tickets;
  uint64_t failures;
};

struct Ticket {
  size_t cell;
  uint64_t number;
};

Cell* own_cell = nullptr;
std::atomic<int64_t> running_secret = 0;

const pg::SharedRegion& region() {
  static const pg::SharedRegion shared(
      "pg_capstan sql_workers", sizeof(Header) + pg::background_slot_count() * sizeof(Cell),
      [](void* memory, size_t size) {
        std::uninitialized_value_construct_n(reinterpret_cast<Cell*>(static_cast<Header*>(memory) + 1),
                                             (size - sizeof(Header)) / sizeof(Cell));
      });
  return shared;
}

Header& header() { return *static_cast<Header*>(region().memory()); }
std::span<Cell> cells() { return {reinterpret_cast<Cell*>(&header() + 1), pg::background_slot_count()}; }

// The clock may have been set back.
bool is_within(Instant now, Instant start, Duration length) { return now >= start && now < start + length; }

// Holds the lock, and frees the slots whose time is up.
class Locked : Pinned {
 public:
  Locked() : lock_(region()), now(pg::real_now()) {
    for (Cell& cell : cells()) {
      Slot& slot = cell.slot;
      if (slot.pid != 0 || slot.state == State::vacant) continue;
      if (!is_within(now, slot.since, slot.state == State::starting ? kLongestStart : kRestAfterFailure)) slot = {};
    }
  }

  template <class Matches>
  [[nodiscard]] static Cell* find(const Matches& matches) {
    const auto all = cells();
    const auto found = std::ranges::find_if(all, matches, &Cell::slot);
    return found == all.end() ? nullptr : &*found;
  }

  template <class Matches>
  [[nodiscard]] static size_t count(const Matches& matches) {
    return std::ranges::count_if(cells(), matches, &Cell::slot);
  }

  [[nodiscard]] static size_t taken() {
    return count([](const Slot& slot) { return slot.state != State::vacant; });
  }

  [[nodiscard]] bool is_current(const Report& report) const { return is_within(now, report.made_at, kReportLifetime); }

  [[nodiscard]] Report* report_of(uint32_t database) const {
    for (Cell& cell : cells()) {
      if (cell.report.database == database && is_current(cell.report)) return &cell.report;
    }
    return nullptr;
  }

  // Of the database that has starved longest.
  [[nodiscard]] const Report* first_in_line() const {
    const Report* first = nullptr;
    for (const Cell& cell : cells()) {
      const Instant earliest = first == nullptr ? Instant::infinity() : first->starving_since;
      if (is_current(cell.report) && cell.report.starving_since < earliest) first = &cell.report;
    }
    return first;
  }

 private:
  pg::SharedRegion::Lock lock_;

 public:
  const Instant now;
};

// Returns the process to wake. One at a time, since each frees a slot.
std::optional<size_t> dismiss_an_idle_worker(Need need) {
  if (need == Need::ahead) return std::nullopt;
  if (Locked::find([](const Slot& slot) { return slot.is_dismissed; }) != nullptr) return std::nullopt;
  Cell* idle = Locked::find([](const Slot& slot) { return slot.state == State::idle; });
  if (idle == nullptr) return std::nullopt;
  idle->slot.is_dismissed = true;
  return idle->slot.process;
}

struct Allotment {
  bool is_granted = false;
  std::optional<size_t> process_to_wake = {};
  std::optional<Ticket> ticket_to_start = {};
};

Allotment allot(const Request& request) {
  const Locked locked;
  const Report* first = locked.first_in_line();
  if (first != nullptr && (request.need != Need::first || first->database != request.database)) return {};
  Cell* idle = Locked::find([&](const Slot& slot) {
    return slot.state == State::idle && !slot.is_dismissed && slot.database == request.database &&
           slot.role == request.role;
  });
  if (idle == nullptr && Locked::taken() >= pg::max_sql_workers())
    return {.process_to_wake = dismiss_an_idle_worker(request.need)};

  Cell* cell = idle != nullptr ? idle : Locked::find([](const Slot& slot) { return slot.state == State::vacant; });
  Slot& slot = cell->slot;
  slot.state = idle != nullptr ? State::busy : State::starting;
  slot.since = locked.now;
  slot.assignment = Assignment(request.source);
  if (idle != nullptr) return {.is_granted = true, .process_to_wake = slot.process};
  slot.database = request.database;
  slot.role = request.role;
  slot.ticket = ++header().tickets;
  return {.is_granted = true, .ticket_to_start = Ticket{static_cast<size_t>(cell - cells().data()), slot.ticket}};
}

void leave() noexcept {
  const Locked locked;
  Slot& slot = own_cell->slot;
  if (slot.state == State::idle) {
    slot = {};
    return;
  }
  slot.state = State::failed;
  slot.since = locked.now;
  slot.pid = 0;
  slot.task = 0;
  slot.lease.reset();
  ++header().failures;
}

// A signal that comes late must not hit the next job.
bool is_cancelled() noexcept {
  const int64_t secret = running_secret;
  return secret != 0 && own_cell->cancelled == secret;
}

}  // namespace

Assignment::Assignment(Source source) {
  source.queue.copy(queue_.data(), queue_.size() - 1);
  source.group.copy(group_.data(), group_.size() - 1);
}

std::vector<Slot> of_database(uint32_t database) {
  std::vector<Slot> found;
  const Locked locked;
  for (const Cell& cell : cells()) {
    if (cell.slot.state != State::vacant && cell.slot.database == database) found.push_back(cell.slot);
  }
  return found;
}

Status status(uint32_t database) {
  const Locked locked;
  const Report* report = locked.report_of(database);
  if (report == nullptr) return {Locked::taken(), std::nullopt, false};
  return {Locked::taken(), report->waiting_since, report->lacks_process};
}

Answer request_worker(const Request& request) {
  Allotment allotment = allot(request);
  Answer answer = allotment.is_granted ? Answer::granted : Answer::no_slot;
  if (const std::optional<Ticket> ticket = allotment.ticket_to_start;
      ticket && pg::start_background_process(kProgram, std::as_bytes(std::span(&*ticket, 1))) == nullptr) {
    const Locked locked;
    cells()[ticket->cell].slot = {};
    allotment.process_to_wake = dismiss_an_idle_worker(request.need);
    answer = Answer::no_process;
  }
  if (allotment.process_to_wake) pg::set_latch_of(*allotment.process_to_wake);
  return answer;
}

void report(uint32_t database, const Shortage& shortage) {
  const Locked locked;
  Report* own = locked.report_of(database);
  if (!shortage.is_waiting) {
    if (own != nullptr) *own = {};
    return;
  }
  if (own == nullptr) {
    own = &std::ranges::min_element(cells(), {}, [](const Cell& cell) { return cell.report.made_at; })->report;
    *own = {.database = database, .waiting_since = locked.now};
  }
  own->made_at = locked.now;
  own->lacks_process = shortage.lacks_process;
  if (!shortage.is_starving || shortage.was_served) own->starving_since = Instant::infinity();
  if (shortage.is_starving) own->starving_since = std::min(own->starving_since, locked.now);
}

// A process clears its pid under the lock before it exits, so these signals cannot reach another.

void interrupt(Lease lease) {
  const Locked locked;
  Cell* cell = Locked::find([&](const Slot& slot) { return slot.lease == lease; });
  if (cell == nullptr) return;
  Slot& slot = cell->slot;
  if (!slot.interrupted_at) slot.interrupted_at = locked.now;
  cell->cancelled = lease.secret;
  if (is_within(locked.now, *slot.interrupted_at, kGraceAfterCancel)) {
    pg::ask_to_cancel(slot.pid);
  } else {
    pg::terminate(slot.pid);
  }
}

void terminate_all(uint32_t database) {
  const Locked locked;
  for (Cell& cell : cells()) {
    Slot& slot = cell.slot;
    if (slot.database != database) continue;
    if (slot.pid == 0) {
      slot = {};
    } else if (slot.state == State::idle) {
      slot.is_dismissed = true;
      pg::set_latch_of(slot.process);
    } else {
      pg::terminate(slot.pid);
    }
  }
}

uint64_t failures() {
  const Locked locked;
  return header().failures;
}

std::optional<Slot> take_own() {
  Ticket ticket{};
  memcpy(&ticket, pg::background_argument(), sizeof(ticket));
  Slot taken;
  {
    const Locked locked;
    Slot& slot = cells()[ticket.cell].slot;
    if (slot.state != State::starting || slot.ticket != ticket.number) return std::nullopt;
    slot.state = State::busy;
    slot.pid = pg::own_pid();
    slot.process = pg::own_process();
    own_cell = &cells()[ticket.cell];
    taken = slot;
  }
  pg::at_exit(leave);
  pg::cancel_when_asked(is_cancelled);
  return taken;
}

std::optional<Assignment> await_assignment(bool may_stay) {
  for (Duration time_left;; pg::idle([&] { pg::sleep_on_latch(time_left); })) {
    const Locked locked;
    Slot& slot = own_cell->slot;
    if (slot.state == State::busy) return slot.assignment;
    slot.is_dismissed = slot.is_dismissed || !may_stay || !is_within(locked.now, slot.since, kLongestIdle);
    if (slot.is_dismissed) return std::nullopt;
    time_left = slot.since + kLongestIdle - locked.now;
  }
}

void finish_assignment() {
  const Locked locked;
  Slot& slot = own_cell->slot;
  slot.state = State::idle;
  slot.since = locked.now;
  slot.task = 0;
}

bool try_join(uint64_t task, int32_t concurrency) {
  const Locked locked;
  Slot& own = own_cell->slot;
  const size_t others = Locked::count(
      [&](const Slot& slot) { return &slot != &own && slot.task == task && slot.database == own.database; });
  const bool has_room = others < static_cast<size_t>(concurrency);
  own.task = has_room ? task : 0;
  return has_room;
}

bool should_yield() {
  const Locked locked;
  if (is_within(locked.now, own_cell->slot.since, kTurn)) return false;
  return locked.first_in_line() != nullptr || Locked::taken() > pg::max_sql_workers();
}

Running::Running(Lease lease) {
  running_secret = lease.secret;
  const Locked locked;
  own_cell->slot.lease = lease;
  own_cell->slot.interrupted_at.reset();
}

Running::~Running() {
  running_secret = 0;
  const Locked locked;
  own_cell->slot.lease.reset();
}

}  // namespace capstan::handler::slots
