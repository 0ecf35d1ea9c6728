#include "queue/store/exit.hpp"

#include "queue/store/aftermath.hpp"
#include "queue/store/attempts.hpp"
#include "queue/store/kind.hpp"
#include "queue/store/schedule_runs.hpp"
#include "queue/store/standing.hpp"
#include "shmem/wait/interest.hpp"

namespace capstan::queue {
namespace {

using shmem::Counter;

struct EndedAttempt {
  AttemptOutcome outcome;
  Duration running;
};

// Read before the row changes. A lease that is over has lapsed, whoever ends it and why.
std::optional<EndedAttempt> attempt_of(const Entry& row, AttemptOutcome outcome, Instant now) {
  if (state_of(row) != State::processing) return std::nullopt;
  return EndedAttempt{is_leased(row, now) ? outcome : AttemptOutcome::lapsed,
                      std::min(now, deadline_of(row)) - row.get(entry::kClaimedAt).value_or(now)};
}

AttemptOutcome last_attempt_outcome(Outcome outcome) {
  switch (outcome) {
    case Outcome::succeeded:
      return AttemptOutcome::succeeded;
    case Outcome::failed:
    case Outcome::exhausted:
    case Outcome::dropped:
    case Outcome::forwarded:
      return AttemptOutcome::failed;
    case Outcome::expired:
    case Outcome::cancelled:
    case Outcome::replaced:
    case Outcome::purged:
      return AttemptOutcome::interrupted;
  }
  throw_unknown("outcome");
}

void observe_attempt(shmem::Tally& tally, const EndedAttempt& attempt) {
  if (attempt.outcome == AttemptOutcome::lapsed) ++tally[Counter::lapsed];
  tally.running.observe(attempt.running);
}

void observe_settlement(shmem::Tally& tally, Outcome outcome, Remains remains) {
  const auto count = [&](Counter counter) { ++tally[counter]; };
  if (remains == Remains::dead) count(Counter::dead);
  switch (outcome) {
    case Outcome::succeeded:
      return count(Counter::acked);
    case Outcome::dropped:
      return count(Counter::dropped);
    case Outcome::forwarded:
      return count(Counter::forwarded);
    case Outcome::expired:
      return count(Counter::expired);
    case Outcome::failed:
    case Outcome::exhausted:
    case Outcome::cancelled:
    case Outcome::replaced:
    case Outcome::purged:
      return;
  }
}

// For the log. The caller has set last_error to that of an attempt that failed.
Attempt describe_attempt(Entry& row, AttemptOutcome outcome, Text name, Instant now) {
  Attempt attempt = current_attempt(row, now);
  if (attempt.outcome == attempt_outcome::kTimedOut && !row.has(entry::kCancelled))
    row.set(entry::kLastError, kTimedOutError);
  if (outcome == AttemptOutcome::lapsed) return attempt;
  attempt.outcome = name;
  attempt.finished_at = now;
  if (outcome == AttemptOutcome::failed) attempt.error = row.get(entry::kLastError);
  return attempt;
}

Text name_of_last_attempt(const Entry& row, Outcome outcome) {
  if (last_attempt_outcome(outcome) == AttemptOutcome::failed) return attempt_outcome::kFailed;
  if (outcome == Outcome::expired) return attempt_outcome::kExpired;
  // A job that was replaced is ended by its own worker.
  return outcome == Outcome::replaced && kind_of(row) == Kind::job ? attempt_outcome::kReleased
                                                                   : attempt_outcome::kCancelled;
}

bool is_cancellation(Outcome outcome) {
  return outcome == Outcome::cancelled || outcome == Outcome::replaced || outcome == Outcome::purged;
}

std::optional<Text> why_removed(const Entry& row, Outcome outcome, bool was_live) {
  if (!was_live) return row.get(entry::kLastError);
  if (outcome == Outcome::cancelled) return kCancelledError;
  if (outcome == Outcome::replaced) return "replaced";
  return outcome == Outcome::purged ? "purged" : row.get(entry::kLastError);
}

// A workflow has its own record, and needs a tombstone only to tell a runner what became of its lease.
void observe_removal(const Entry& row, Outcome outcome, const std::optional<Attempt>& attempt, Instant now) {
  if (outcome == Outcome::succeeded || state_of(row) == State::done) return;
  if (policy_of(row).has_own_record && (!attempt || attempt->outcome == attempt_outcome::kFailed)) return;
  const bool was_live = is_live(row);
  leave_tombstone({.lease = lease_of(row),
                   .queue = row.get(entry::kQueue),
                   .group = row.get(entry::kConsumerGroup),
                   .is_cancelled = was_live ? is_cancellation(outcome) : was_cancelled(row),
                   .error = why_removed(row, outcome, was_live),
                   .attempt_outcome = attempt ? std::optional(attempt->outcome) : std::nullopt},
                  now);
  if (is_waiting(row)) request_review({Review::Cause::deleted, row.get(entry::kId)});
}

void count_member(const Entry& row, Outcome outcome) {
  BatchChange change{*row.get(entry::kBatchId)};
  ++(outcome == Outcome::succeeded ? change.succeeded : is_cancellation(outcome) ? change.cancelled : change.failed);
  count_in_batch(change);
}

void clear_lease(Entry& row) {
  row.set(entry::kLeaseSecret, std::nullopt);
  row.set(entry::kLeaseExpiresAt, std::nullopt);
  row.set(entry::kClaimDuration, std::nullopt);
}

bool try_keep_as(Entries& entries, Entry& row, State state, Instant now) {
  set_state(row, state);
  clear_lease(row);
  row.set(entry::kLapsedAt, std::nullopt);
  row.set(entry::kFinishedAt, now);
  return entries.try_save(row, now);
}

}  // namespace

bool try_end_attempt(Entries& entries, Entry& row, AttemptOutcome outcome, Instant now, FunctionRef<void()> go_on) {
  const std::optional<EndedAttempt> attempt = attempt_of(row, outcome, now);
  // A workflow hands its lease back whenever it suspends.
  if (attempt && (attempt->outcome != AttemptOutcome::handed_back || kind_of(row) == Kind::job)) {
    const Text name = outcome == AttemptOutcome::failed ? attempt_outcome::kRetried : attempt_outcome::kReleased;
    log_attempt(row, describe_attempt(row, attempt->outcome, name, now));
  }
  set_state(row, State::pending);
  clear_lease(row);
  row.set(entry::kWorker, std::nullopt);
  go_on();
  if (!entries.try_save(row, now)) return false;
  if (attempt) observe_attempt(tally_of(row), *attempt);
  return true;
}

bool try_settle(Entries& entries, Entry& row, Outcome outcome, Remains remains, Instant now) {
  const bool was_live = is_live(row);
  const std::optional<EndedAttempt> attempt = attempt_of(row, last_attempt_outcome(outcome), now);
  std::optional<Attempt> logged;
  if (attempt && outcome != Outcome::succeeded) {
    logged = describe_attempt(row, attempt->outcome, name_of_last_attempt(row, outcome), now);
    if (remains != Remains::nothing || policy_of(row).has_own_record) log_attempt(row, *logged);
  }
  const State kept_as = remains == Remains::done ? State::done : State::dead;
  if (!(remains == Remains::nothing ? entries.try_remove(row) : try_keep_as(entries, row, kept_as, now))) return false;
  if (was_live) {
    shmem::Tally& tally = tally_of(row);
    if (attempt) observe_attempt(tally, *attempt);
    if (!policy_of(row).has_own_record) observe_settlement(tally, outcome, remains);
  }
  if (was_live && row.has(entry::kMetadata)) note_job_run_ending(row, outcome, now);
  if (was_live && row.has(entry::kBatchId)) count_member(row, outcome);
  if (remains == Remains::nothing) observe_removal(row, outcome, logged, now);
  announce_ending(row);
  return true;
}

void announce_ending(const Entry& row) {
  const JobId id = row.get(entry::kId);
  if (!shmem::has_interest(id) && !row.has(entry::kHasDependents)) return;
  request_review({Review::Cause::ended, id});
  shmem::wake_at_commit(ending_key_of(id));
}

bool try_discard(Entries& entries, Entry& settled) {
  if (is_live(settled)) throw Error(sqlstate::kInternal, "a live queue entry was to be deleted without an outcome");
  return entries.try_remove(settled);
}

}  // namespace capstan::queue
