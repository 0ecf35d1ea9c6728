#include "workflow/store/entry.hpp"

#include "pg/value/json.hpp"
#include "pg/value/json_parts.hpp"
#include "pg/value/text.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/store/wait_keys.hpp"

namespace capstan::workflow::entry {
namespace {

pg::Locked lock_found(queue::Entries& entries, std::optional<Entry>& row, pg::RowLock mode, pg::Wait wait) {
  const bool is_workflows = row && queue::kind_of(*row) == queue::Kind::workflow;
  const pg::Locked locked = row && is_workflows ? entries.table().lock(*row, mode, wait) : pg::Locked::gone;
  if (locked != pg::Locked::yes) row.reset();
  return locked;
}

}  // namespace

std::optional<Entry> find(int64_t id) { return queue::Entries(pg::Access::read).find(id); }

pg::Locked lock(int64_t id, pg::RowLock mode, pg::Wait wait, std::optional<Entry>& row) {
  queue::Entries entries(pg::Access::write);
  row = entries.find(id);
  return lock_found(entries, row, mode, wait);
}

std::optional<Entry> lock(Lease lease, pg::RowLock mode) {
  queue::Entries entries(pg::Access::write);
  std::optional<Entry> row = entries.find(lease);
  // A stale lease waits for the run too, so that it is told of a cancel that is under way.
  if (!row) row = entries.find(lease.id);
  lock_found(entries, row, mode, pg::Wait::block);
  return row;
}

queue::Options options_for(const Workflow& workflow) {
  return {.queue = workflow.get(flow::kQueue),
          .priority = workflow.get(flow::kPriority),
          .max_attempts = workflow.get(flow::kMaxAttempts),
          .name = workflow.get(flow::kName),
          .on_conflict = queue::OnConflict::keep,
          .workflow_id = workflow.workflow_id(),
          .app = workflow.get(flow::kApp),
          .app_version = workflow.get(flow::kAppVersion),
          .attempt_log = workflow.get(flow::kAttemptLog)};
}

queue::Item item_for(const Workflow& workflow) {
  return {.partition_key = workflow.get(flow::kPartitionKey),
          .dedup_key = workflow.get(flow::kDedupKey),
          .order_key = workflow.get(flow::kOrderKey),
          .id = workflow.id()};
}

void add(const Workflow& workflow) {
  queue::Entries entries(pg::Access::write);
  queue::Producer(entries, options_for(workflow)).add(item_for(workflow));
}

void restart_attempts(Entry& row, Instant now) {
  if (row.get(queue::entry::kAttempts) <= 1) return;
  // Waiting for a heartbeat could deadlock two batches. The next step tries again, unless a fault would be the end.
  const pg::Wait wait = queue::has_attempts_left(row) ? pg::Wait::skip : pg::Wait::block;
  queue::Entries entries(pg::Access::write);
  if (entries.table().lock(row, pg::RowLock::no_key_update, wait) != pg::Locked::yes) return;
  row.set(queue::entry::kAttempts, 1);
  entries.save_renewal(row, now);
}

void move(Entry& row, Instant run_at, Instant now) {
  queue::Entries entries(pg::Access::write);
  queue::expect_locked(queue::try_requeue(entries, row, queue::AttemptOutcome::handed_back, run_at, now));
}

void put_back(Entry& row, const Workflow& workflow, Instant run_at, Instant now) {
  row.set(queue::entry::kAttempts, 0);
  row.set(queue::entry::kApp, workflow.get(flow::kApp));
  row.set(queue::entry::kAppVersion, workflow.get(flow::kAppVersion));
  move(row, run_at, now);
}

void retry(Entry& row, std::optional<Duration> delay, Instant now) {
  queue::Entries entries(pg::Access::write);
  queue::expect_locked(queue::try_retry(entries, row, row.get(queue::entry::kLastError), delay, now));
}

// An entry's error is text, of a limited length. This one stays valid JSON: a long one becomes a string of its start.
void set_error(Entry& row, std::optional<Json> error) {
  constexpr size_t kWholeBytes = 8192;
  constexpr size_t kClippedBytes = 4000;
  std::optional<Text> text = error ? std::optional(pg::json_text(*error)) : std::nullopt;
  if (text && text->size() > kWholeBytes) text = pg::json_text(pg::json_scalar(pg::clip_text(*text, kClippedBytes)));
  row.set(queue::entry::kLastError, text);
}

void exhaust(Entry& row, Instant now) {
  queue::Entries entries(pg::Access::write);
  queue::expect_locked(queue::try_exhaust(entries, row, queue::kAttemptsExceeded, now));
}

void set_app(Entry& row, Text app, Instant now) {
  row.set(queue::entry::kApp, app);
  queue::Entries(pg::Access::write).save(row, now);
}

void remove(Entry& row, queue::Outcome outcome, Instant now) {
  queue::Entries entries(pg::Access::write);
  queue::expect_locked(queue::try_settle(entries, row, outcome, queue::Remains::nothing, now));
}

void wake_claimer(Text queue) {
  shmem::wake_at_commit(queue::wait_key_of(queue::queue_group_of(queue), queue::Kind::workflow), 1);
}

}  // namespace capstan::workflow::entry
