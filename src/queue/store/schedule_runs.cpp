#include "queue/store/schedule_runs.hpp"

#include "pg/value/json.hpp"
#include "pg/value/json_parts.hpp"
#include "pg/value/text.hpp"
#include "schema/schedule_run.hpp"

namespace capstan::queue {
namespace {

namespace run = schema::schedule_run;

constexpr size_t kMaxErrorBytes = 8192;

Text status_after(Outcome outcome) {
  if (outcome == Outcome::succeeded) return "succeeded";
  const bool was_withdrawn =
      outcome == Outcome::cancelled || outcome == Outcome::replaced || outcome == Outcome::purged;
  return was_withdrawn ? "cancelled" : "failed";
}

}  // namespace

void note_run_ending(JobId id, Text group, const RunEnding& ending, Instant now) {
  pg::OpenTable runs(run::table, pg::Access::write);
  std::optional<pg::Row> row = runs.find(run::kPrimaryKey, {pg::to_value(id), pg::to_value(group)});
  if (!row) return;
  const bool has_error = ending.error && ending.outcome != Outcome::succeeded;
  row->set(run::kStartedAt, ending.started_at);
  row->set(run::kFinishedAt, now);
  row->set(run::kStatus, status_after(ending.outcome));
  row->set(run::kError, has_error ? std::optional(pg::clip_text(*ending.error, kMaxErrorBytes)) : std::nullopt);
  // Whoever else has the row is deleting it.
  std::ignore = runs.try_update(*row);
}

void note_job_run_ending(const Entry& row, Outcome outcome, Instant now) {
  const std::optional<Json> metadata = row.get(entry::kMetadata);
  if (!metadata || kind_of(row) != Kind::job || !pg::json_string_member(*metadata, kScheduleKey)) return;
  note_run_ending(row.get(entry::kId), row.get(entry::kConsumerGroup),
                  {outcome, row.get(entry::kClaimedAt), row.get(entry::kLastError)}, now);
}

}  // namespace capstan::queue
