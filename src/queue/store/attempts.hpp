// An entry's log of the attempts that did not succeed. One that succeeds is told by the entry's other columns.
#pragma once

#include "queue/store/entry.hpp"

namespace capstan::queue {

// These are stored, and shown to users.
namespace attempt_outcome {
inline constexpr Text kRunning = "running";
inline constexpr Text kSucceeded = "succeeded";
inline constexpr Text kRetried = "retried";
inline constexpr Text kFailed = "failed";
inline constexpr Text kLapsed = "lapsed";
inline constexpr Text kTimedOut = "timed_out";
inline constexpr Text kReleased = "released";
inline constexpr Text kCancelled = "cancelled";
inline constexpr Text kExpired = "expired";
}  // namespace attempt_outcome

struct Attempt {
  int32_t number = 0;
  std::optional<Text> worker = {};
  std::optional<Instant> started_at = {};
  std::optional<Instant> finished_at = {};
  Text outcome = {};
  std::optional<Text> error = {};
  int64_t lease_secret = 0;
};

// The attempt of a processing entry: running, lapsed or timed out.
Attempt current_attempt(const Entry& row, Instant now);

void log_attempt(Entry& row, const Attempt& attempt);

// These go oldest first.
pg::Vector<Attempt> read_attempt_log(std::optional<Json> log);
pg::Vector<Attempt> attempts_of(const Entry& row, Instant now);

}  // namespace capstan::queue
