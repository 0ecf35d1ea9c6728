// A row of capstan.entry: one job in one consumer group, or an active workflow's place in its queue.
#pragma once

#include "core/error.hpp"
#include "queue/store/bursts.hpp"
#include "schema/entry.hpp"

namespace capstan::queue {

using pg::Json;
using pg::Text;

struct Entry : pg::Row {
  Entry() = default;
  explicit Entry(const pg::Row& row) : pg::Row(row) {}
};

template <class T>
using Nullable = pg::Column<std::optional<T>>;

namespace entry = schema::entry;

// An entry gets a copy of its queue's settings when it is enqueued. These are what NULL means there.
// Stored rows depend on these, and so do the views.
inline constexpr Duration kDefaultLeaseDuration = Duration::seconds(300);
inline constexpr int32_t kDefaultMaxAttempts = 3;
inline constexpr Duration kDefaultBackoffBase = Duration::seconds(5);
inline constexpr Duration kDefaultBackoffMax = Duration::seconds(3600);
inline constexpr Duration kDefaultResultRetention = Duration::seconds(86400);

inline constexpr Text kCancelledError = "cancelled";
inline constexpr Text kTimedOutError = "timed out";

enum class State : char { pending = 'w', processing = 'r', dead = 'd', done = 'f' };
enum class Kind { job, workflow };
inline constexpr std::array kAllKinds = {Kind::job, Kind::workflow};

// Follows a switch that names every value of an enum.
[[noreturn]] inline void throw_unknown(Text what) {
  throw Error(sqlstate::kInternal, concat("a queue entry has an unknown ", what));
}

inline State state_of(const Entry& row) { return static_cast<State>(row.get(entry::kState)); }
inline void set_state(Entry& row, State state) { row.set(entry::kState, static_cast<char>(state)); }
inline bool is_live(const Entry& row) {
  switch (state_of(row)) {
    case State::pending:
    case State::processing:
      return true;
    case State::dead:
    case State::done:
      return false;
  }
  throw_unknown("state");
}
inline Kind kind_of(const Entry& row) { return row.has(entry::kWorkflowId) ? Kind::workflow : Kind::job; }

inline int32_t max_attempts_of(const Entry& row) { return row.get(entry::kMaxAttempts).value_or(kDefaultMaxAttempts); }
inline Duration lease_duration_of(const Entry& row) {
  return row.get(entry::kLeaseDuration).value_or(kDefaultLeaseDuration);
}
inline bool is_replaced(const Entry& row) {
  return row.has(entry::kReplaced) ||
         (row.has(entry::kDebounceUntil) && kind_of(row) == Kind::job && is_to_be_superseded(row.get(entry::kId)));
}
inline bool has_attempts_left(const Entry& row) {
  // A debounced job that fell due before the next burst superseded it still gets its first run.
  return row.get(entry::kAttempts) < max_attempts_of(row) && !(row.has(entry::kClaimedAt) && is_replaced(row));
}
// For jobs that it depends on.
inline bool is_waiting(const Entry& row) { return row.has(entry::kWaiting); }
inline bool was_cancelled(const Entry& row) {
  return row.get(entry::kCancelled).value_or(row.get(entry::kLastError) == kCancelledError);
}
inline Instant expiry_of(const Entry& row) { return row.get(entry::kExpiresAt).value_or(Instant::infinity()); }

// These are about a processing entry; any other has a lease that nobody holds and that lapsed long ago.
inline Lease lease_of(const Entry& row) { return {row.get(entry::kId), row.get(entry::kLeaseSecret).value_or(0)}; }
inline Instant deadline_of(const Entry& row) {
  return row.get(entry::kLeaseExpiresAt).value_or(Instant::minus_infinity());
}
inline Instant timeout_of(const Entry& row) {
  if (!row.has(entry::kTimeout) || !row.has(entry::kClaimedAt)) return Instant::infinity();
  return *row.get(entry::kClaimedAt) + *row.get(entry::kTimeout);
}
inline bool is_leased(const Entry& row, Instant now) { return now <= deadline_of(row); }
inline bool is_valid(Lease lease, const Entry& row, Instant now) {
  return is_leased(row, now) && lease_of(row) == lease;
}

inline bool has_timed_out(const Entry& row, Instant now) {
  return !is_leased(row, now) && deadline_of(row) >= timeout_of(row);
}

inline bool starts_too_late(Instant run_at, Instant expiry) {
  return expiry != Instant::infinity() && run_at >= expiry;
}

// Whether a live entry is not running, and never will be.
inline bool is_doomed(const Entry& row, Instant now) {
  return !is_leased(row, now) &&
         (!has_attempts_left(row) || starts_too_late(std::max(row.get(entry::kRunAt), now), expiry_of(row)));
}

inline bool is_claimable(const Entry& row, Instant now) {
  return is_live(row) && !is_leased(row, now) && row.get(entry::kRunAt) <= now && expiry_of(row) > now &&
         has_attempts_left(row) && !is_waiting(row);
}

}  // namespace capstan::queue
