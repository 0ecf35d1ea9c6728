#include "queue/store/attempts.hpp"

#include <algorithm>

#include "pg/value/json.hpp"
#include "pg/value/json_parts.hpp"

namespace capstan::queue {
namespace {

constexpr size_t kMostAttempts = 25;

// A release tells least, and the first failure is often the cause of the rest.
void make_room(pg::Vector<Json>& items) {
  while (items.size() >= kMostAttempts) {
    const auto release = std::ranges::find_if(
        items, [](Json item) { return pg::json_string_member(item, "outcome") == attempt_outcome::kReleased; });
    items.erase(release != items.end() ? release : items.begin() + 1);
  }
}

std::optional<Instant> instant_member(Json item, Text key) {
  const std::optional<int64_t> micros = pg::json_integer_member(item, key);
  return micros ? std::optional(Instant::saturated(*micros)) : std::nullopt;
}

Attempt latest_attempt(const Entry& row, Text outcome, std::optional<Instant> finished_at) {
  return {.number = row.get(entry::kAttempts),
          .worker = row.get(entry::kWorker),
          .started_at = row.get(entry::kClaimedAt),
          .finished_at = finished_at,
          .outcome = outcome,
          .lease_secret = lease_of(row).secret};
}

}  // namespace

Attempt current_attempt(const Entry& row, Instant now) {
  if (is_leased(row, now)) return latest_attempt(row, attempt_outcome::kRunning, std::nullopt);
  return latest_attempt(row, has_timed_out(row, now) ? attempt_outcome::kTimedOut : attempt_outcome::kLapsed,
                        deadline_of(row));
}

void log_attempt(Entry& row, const Attempt& attempt) {
  pg::JsonBuilder log;
  log.open_array();
  if (const std::optional<Json> earlier = row.get(entry::kAttemptLog)) {
    pg::Vector<Json> items = pg::json_items(*earlier);
    make_room(items);
    for (const Json item : items) log.add(item);
  }
  log.open_object().key("number").add(int64_t{attempt.number}).key("outcome").add(attempt.outcome);
  log.key("lease").add(attempt.lease_secret);
  if (attempt.worker) log.key("worker").add(*attempt.worker);
  if (attempt.started_at) log.key("start").add(attempt.started_at->micros);
  if (attempt.finished_at) log.key("end").add(attempt.finished_at->micros);
  if (attempt.error) log.key("error").add(*attempt.error);
  row.set(entry::kAttemptLog, log.close().close().finish());
}

// A user may have scrubbed the log by hand, so any part may be missing.
pg::Vector<Attempt> read_attempt_log(std::optional<Json> log) {
  pg::Vector<Attempt> attempts;
  if (!log) return attempts;
  for (const Json item : pg::json_items(*log)) {
    attempts.push_back({.number = static_cast<int32_t>(pg::json_integer_member(item, "number").value_or(0)),
                        .worker = pg::json_string_member(item, "worker"),
                        .started_at = instant_member(item, "start"),
                        .finished_at = instant_member(item, "end"),
                        .outcome = pg::json_string_member(item, "outcome").value_or(""),
                        .error = pg::json_string_member(item, "error"),
                        .lease_secret = pg::json_integer_member(item, "lease").value_or(0)});
  }
  return attempts;
}

pg::Vector<Attempt> attempts_of(const Entry& row, Instant now) {
  pg::Vector<Attempt> attempts = read_attempt_log(row.get(entry::kAttemptLog));
  if (state_of(row) == State::processing) attempts.push_back(current_attempt(row, now));
  if (state_of(row) == State::done)
    attempts.push_back(latest_attempt(row, attempt_outcome::kSucceeded, row.get(entry::kFinishedAt)));
  return attempts;
}

}  // namespace capstan::queue
