#include "queue/lease/outcomes.hpp"

#include <algorithm>
#include <array>

#include "access/reach.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/value/json.hpp"
#include "queue/store/ids.hpp"
#include "queue/store/settings.hpp"
#include "queue/store/standing.hpp"
#include "queue/store/tombstones.hpp"
#include "shmem/wait/interest.hpp"
#include "shmem/wait/waiters.hpp"

namespace capstan::queue {
namespace {

// Of several copies, the one that comes first here speaks for the job.
enum class Rank { processing, pending, dead, cancelled, done, unknown };
constexpr std::array<Text, 6> kStateNames = {"processing", "pending", "dead", "cancelled", "done", "unknown"};

// A transaction that ended the job before this call took an interest in it will wake nobody.
constexpr Duration kLookAgainWhileChanging = Duration::milliseconds(20);

struct Ranked {
  Rank rank = Rank::unknown;
  std::optional<Json> result = {};
  std::optional<Text> error = {};
};

Ranked rank_copy(const Entry& row) {
  switch (state_of(row)) {
    case State::pending:
      return {Rank::pending};
    case State::processing:
      return {Rank::processing};
    case State::dead:
      return {was_cancelled(row) ? Rank::cancelled : Rank::dead, std::nullopt, row.get(entry::kLastError)};
    case State::done:
      return {Rank::done, pg::detached(row.get(entry::kResult))};
  }
  throw_unknown("state");
}

Ranked rank_job(const Standing& job, std::optional<Text> group) {
  Ranked worst;
  const auto consider = [&](const Ranked& copy) {
    if (copy.rank < worst.rank) worst = copy;
  };
  for (const Entry& row : job.copies) {
    if (!group || row.get(entry::kConsumerGroup) == group) consider(rank_copy(row));
  }
  for (const Tombstone& stone : job.tombstones) {
    if (!group || stone.group == group)
      consider({stone.is_cancelled ? Rank::cancelled : Rank::dead, std::nullopt, stone.error});
  }
  return worst;
}

std::optional<Text> queue_of(const Standing& job) {
  if (!job.copies.empty()) return job.copies.front().get(entry::kQueue);
  return job.tombstones.empty() ? std::nullopt : std::optional(job.tombstones.front().queue);
}

Text reason_for(Text outcome) {
  if (outcome == attempt_outcome::kLapsed || outcome == attempt_outcome::kTimedOut) return outcome;
  return outcome == attempt_outcome::kCancelled || outcome == attempt_outcome::kExpired ? "cancelled" : "finished";
}

}  // namespace

JobResult result_of(JobId id, std::optional<Text> group, Duration wait) {
  Ranked answer;
  bool was_live = false;
  const auto read = [&] {
    Entries entries(pg::Access::read);
    Standing job = standing_in_reach(entries, id);
    std::optional<RememberedIds> remembered;
    if (job.is_missing() && !was_live) {
      remembered.emplace();
      job = standing_in_reach(entries, id);
    }
    answer = {};
    if (job.is_foreign) return false;
    const std::optional<Text> queue = queue_of(job);
    answer = rank_job(job, group);
    if (answer.rank != Rank::unknown) return job.is_changing;
    if (queue && !was_live) checked_group(*queue, *settings_of(*queue), group);
    if (was_live || (queue ? id > tombstone_horizon() : remembered->contain(id))) answer.rank = Rank::done;
    return false;
  };
  if (wait > Duration{}) {
    const shmem::WaitKey wait_key = ending_key_of(id);
    shmem::wait_until({&wait_key, 1}, {}, wait, [&]() -> shmem::Look {
      const pg::Scratch scratch;
      shmem::note_interest(id);
      const bool is_changing = read();
      if (answer.rank > Rank::pending) return {.done = true};
      was_live = true;
      return {.next_change = is_changing ? pg::now() + kLookAgainWhileChanging : Instant::infinity()};
    });
  }
  read();
  return {kStateNames.at(static_cast<size_t>(answer.rank)), answer.result, answer.error};
}

std::optional<Entry> find_job(Entries& entries, JobId id, std::optional<Text> group) {
  std::optional<Entry> found;
  entries.each_copy(id, [&](Entry& row) {
    if (!access::reaches(row.get(entry::kQueue))) return;
    if (kind_of(row) != Kind::job || (group && row.get(entry::kConsumerGroup) != group)) return;
    if (found)
      throw Error(sqlstate::kInvalidValue, concat("consumer_group is required, since job ", id, " is in several"));
    found = row;
  });
  return found;
}

std::optional<Text> why_lost(Entries& entries, Lease lease, Instant now) {
  if (const std::optional<Entry> row = entries.find(lease); row && is_valid(lease, *row, now)) return std::nullopt;
  const Standing job = standing_in_reach(entries, lease.id);
  for (const Entry& row : job.copies) {
    if (state_of(row) == State::processing && is_valid(lease, row, now)) return std::nullopt;
    for (const Attempt& attempt : attempts_of(row, now)) {
      if (attempt.lease_secret == lease.secret) return reason_for(attempt.outcome);
    }
  }
  for (const Tombstone& stone : job.tombstones) {
    if (stone.lease == lease && stone.attempt_outcome) return reason_for(*stone.attempt_outcome);
  }
  return "finished";
}

}  // namespace capstan::queue
