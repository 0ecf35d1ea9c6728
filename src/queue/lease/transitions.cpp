#include "queue/lease/transitions.hpp"

#include "core/backoff.hpp"
#include "pg/guard.hpp"
#include "pg/value/text.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/kind.hpp"
#include "queue/store/settings.hpp"

namespace capstan::queue {
namespace {

using shmem::Counter;

constexpr size_t kMaxErrorBytes = 8192;

// As a dead letter, a redrive would run it after the job that replaced it.
bool try_settle_replaced(Entries& entries, Entry& row, Instant now) {
  return try_settle(entries, row, Outcome::replaced, Remains::nothing, now);
}

}  // namespace

void set_error(Entry& row, Text error) { row.set(entry::kLastError, pg::clip_text(error, kMaxErrorBytes)); }

bool try_lease(Entries& entries, Entry& row, Text worker, std::optional<Duration> duration, Instant now) {
  const Instant due = std::max({row.get(entry::kRunAt), row.get(entry::kEnqueuedAt), deadline_of(row),
                                row.get(entry::kLapsedAt).value_or(Instant::minus_infinity())});
  const auto begin_attempt = [&] {
    set_state(row, State::processing);
    row.set(entry::kAttempts, row.get(entry::kAttempts) + 1);
    row.set(entry::kWorker, worker);
    row.set(entry::kClaimedAt, now);
    row.set(entry::kLapsedAt, std::nullopt);
    row.set(entry::kClaimDuration, duration);
    row.set(entry::kLeaseExpiresAt, std::min(now + duration.value_or(lease_duration_of(row)), timeout_of(row)));
    row.set(entry::kLeaseSecret, static_cast<int64_t>(pg::random_word()));
  };
  if (!try_end_attempt(entries, row, AttemptOutcome::lapsed, now, begin_attempt)) return false;
  shmem::Tally& tally = tally_of(row);
  ++tally[Counter::claimed];
  tally.waiting.observe(now - due);
  return true;
}

bool try_requeue(Entries& entries, Entry& row, AttemptOutcome outcome, Instant run_at, Instant now) {
  return try_end_attempt(entries, row, outcome, now, [&] { row.set(entry::kRunAt, run_at); });
}

bool try_retry(Entries& entries, Entry& row, std::optional<Text> error, std::optional<Duration> delay, Instant now) {
  if (!has_attempts_left(row)) return try_exhaust(entries, row, error.value_or(kAttemptsExceeded), now);
  const std::optional<Text> earlier_error = row.get(entry::kLastError);
  row.set(entry::kLastError, std::nullopt);
  if (error) set_error(row, *error);
  if (!delay) {
    delay =
        backoff(row.get(entry::kBackoffBase).value_or(kDefaultBackoffBase),
                row.get(entry::kBackoffMax).value_or(kDefaultBackoffMax), row.get(entry::kAttempts), pg::random_word());
  }
  const auto put_off = [&] {
    row.set(entry::kRunAt, now + *delay);
    if (!error) row.set(entry::kLastError, earlier_error);
  };
  if (!try_end_attempt(entries, row, AttemptOutcome::failed, now, put_off)) return false;
  ++tally_of(row)[Counter::retried];
  return true;
}

bool try_release(Entries& entries, Entry& row, std::optional<Duration> delay, Instant now) {
  if (is_replaced(row)) return try_settle_replaced(entries, row, now);
  return try_end_attempt(entries, row, AttemptOutcome::handed_back, now, [&] {
    row.set(entry::kAttempts, std::max(row.get(entry::kAttempts) - 1, 0));
    if (delay) row.set(entry::kRunAt, now + *delay);
  });
}

bool try_lapse(Entries& entries, Entry& row, Instant now) {
  const Instant lapsed_at = std::min(deadline_of(row), now);
  row.set(entry::kLeaseExpiresAt, std::min(lapsed_at, now - kMicrosecond));
  if (!has_attempts_left(row)) return try_exhaust(entries, row, kAttemptsExceeded, now);
  row.set(entry::kLapsedAt, lapsed_at);
  return try_requeue(entries, row, AttemptOutcome::lapsed, row.get(entry::kRunAt), now);
}

bool try_complete(Entries& entries, Entry& row, std::optional<Json> result, Instant now) {
  if (result && !row.has(entry::kDoneRetention)) {
    // The entry gets no copy of a retention of zero, so only the queue can say that it wants no results kept.
    const Duration retention = settings_of(row.get(entry::kQueue))->done_retention.value_or(kDefaultResultRetention);
    if (retention != Duration{}) row.set(entry::kDoneRetention, retention);
  }
  row.set(entry::kResult, result);
  return try_settle(entries, row, Outcome::succeeded, row.has(entry::kDoneRetention) ? Remains::done : Remains::nothing,
                    now);
}

bool try_exhaust(Entries& entries, Entry& row, Text error, Instant now) {
  if (is_replaced(row)) return try_settle_replaced(entries, row, now);
  return policy_of(row).try_exhaust(entries, row, has_timed_out(row, now) ? kTimedOutError : error, now);
}

bool can_exhaust_at_once(const Entry& row) { return policy_of(row).can_exhaust_at_once(row); }

bool try_kill(Entries& entries, Entry& row, Outcome outcome, Text error, Instant now) {
  set_error(row, error);
  row.set(entry::kCancelled, outcome == Outcome::cancelled);
  return try_settle(entries, row, outcome, Remains::dead, now);
}

bool try_cancel(Entries& entries, Entry& row, Instant now) {
  if (is_live(row)) return try_kill(entries, row, Outcome::cancelled, kCancelledError, now);
  const bool had_failed = !was_cancelled(row);
  row.set(entry::kCancelled, true);
  row.set(entry::kHoldsLine, std::nullopt);
  if (!entries.try_save(row, now)) return false;
  if (had_failed && row.has(entry::kBatchId))
    count_in_batch({.batch_id = *row.get(entry::kBatchId), .failed = -1, .cancelled = 1});
  announce_ending(row);
  return true;
}

bool try_expire(Entries& entries, Entry& row, Instant now) {
  if (is_replaced(row)) return try_settle_replaced(entries, row, now);
  return try_kill(entries, row, Outcome::expired, "expired", now);
}

}  // namespace capstan::queue
