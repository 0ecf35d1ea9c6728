#include "queue/store/exit.hpp"

#include "queue/store/kind.hpp"
#include "queue/store/schedule_runs.hpp"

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

void observe_attempt(const Entry& row, const EndedAttempt& attempt) {
  shmem::Tally& tally = tally_of(row);
  if (attempt.outcome == AttemptOutcome::lapsed) ++tally[Counter::lapsed];
  tally.running.observe(attempt.running);
}

void observe_settlement(const Entry& row, Outcome outcome, Remains remains) {
  if (policy_of(row).has_own_record) return;
  const auto count = [&](Counter counter) { ++tally_of(row)[counter]; };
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
  set_state(row, State::pending);
  clear_lease(row);
  row.set(entry::kWorker, std::nullopt);
  go_on();
  if (!entries.try_save(row, now)) return false;
  if (attempt) observe_attempt(row, *attempt);
  return true;
}

bool try_settle(Entries& entries, Entry& row, Outcome outcome, Remains remains, Instant now) {
  const bool was_live = is_live(row);
  const std::optional<EndedAttempt> attempt = attempt_of(row, last_attempt_outcome(outcome), now);
  const State kept_as = remains == Remains::done ? State::done : State::dead;
  if (!(remains == Remains::nothing ? entries.try_remove(row) : try_keep_as(entries, row, kept_as, now))) return false;
  if (attempt) observe_attempt(row, *attempt);
  if (was_live) observe_settlement(row, outcome, remains);
  if (was_live && row.has(entry::kMetadata)) note_job_run_ending(row, outcome, now);
  return true;
}

bool try_discard(Entries& entries, Entry& settled) {
  if (is_live(settled)) throw Error(sqlstate::kInternal, "a live queue entry was to be deleted without an outcome");
  return entries.try_remove(settled);
}

}  // namespace capstan::queue
