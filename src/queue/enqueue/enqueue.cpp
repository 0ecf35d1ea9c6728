#include "queue/enqueue/enqueue.hpp"

#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/value/json.hpp"
#include "queue/enqueue/dedup.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/dependencies.hpp"
#include "queue/store/exit.hpp"
#include "queue/store/ids.hpp"
#include "queue/store/kind.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

// Enough to fill several pages with one WAL record each.
constexpr size_t kRowsPerInsert = 128;

template <class T>
std::optional<T> unless_default(std::optional<T> value, T built_in) {
  return value == built_in ? std::nullopt : value;
}

template <class T>
std::optional<T> either(std::optional<T> own, std::optional<T> inherited) {
  return own ? own : inherited;
}

void set_item(Entry& row, const Item& item) {
  row.set(entry::kPayload, item.payload);
  row.set(entry::kPartitionKey, item.partition_key);
  row.set(entry::kDedupKey, item.dedup_key);
  row.set(entry::kOrderKey, item.order_key == item.partition_key ? std::nullopt : item.order_key);
}

// False if any is busy, or has changed since it was read.
bool try_lock_all(Entries& entries, std::span<Entry> rows) {
  return std::ranges::all_of(rows, [&](Entry& row) {
    const pg::Tid read = row.tid();
    return entries.table().lock(row, pg::RowLock::exclusive, pg::Wait::skip) == pg::Locked::yes && row.tid() == read;
  });
}

// A copy that is running may finish, and no other may start. Only doomed ones are not locked.
void supersede(Entries& entries, std::span<Entry> copies, Instant now) {
  for (Entry& row : copies) {
    row.set(entry::kKeyReleased, true);
    row.set(entry::kReplaced, true);
    std::ignore = is_leased(row, now) ? entries.try_save(row, now)
                                      : try_settle(entries, row, Outcome::replaced, Remains::nothing, now);
  }
}

// For debounced entries that have fallen due. A retry must not bring back a payload that is older than the new one.
void end_bursts(Entries& entries, KeyState& key, bool is_superseded, Instant now) {
  with_aftermath(entries, [&] {
    for (Entry& row : key.fallen_due) {
      if (is_superseded) {
        request_review({Review::Cause::superseded, row.get(entry::kId)});
      } else if (!row.has(entry::kClaimedAt)) {
        release_key(entries, {&row, 1}, now);
      }
    }
    if (!is_superseded) return;
    for (const JobId id : key.arriving_due) {
      // The holder could be locked, so that version of it was rolled back.
      if (id != key.holder) request_review({Review::Cause::superseded, id});
    }
  });
}

void copy_columns(Entry& row, const Entry& source, std::initializer_list<pg::AnyColumn> columns) {
  for (const pg::AnyColumn& column : columns) row.set_value(column, source.value(column));
}

}  // namespace

Producer::Producer(Entries& entries, const Options& options) : entries_(entries), options_(options) {
  pg::lock_until_end(membership_lock(options.queue), pg::Sharing::shared);
  if (options.batch) batch_id_ = join_batch(entries, *options.batch);
  settings_ = settings_of(options.queue);
}

Entry Producer::draft(const std::optional<Debounce>& debounce) const {
  Entry row;
  set_state(row, State::pending);
  row.set(entry::kQueue, options_.queue);
  row.set(entry::kEnqueuedAt, now_);
  row.set(entry::kRunAt, options_.delay ? now_ + *options_.delay : options_.run_at.value_or(now_));
  if (debounce) {
    const Instant latest = now_ + debounce->max_wait.value_or(Duration::forever());
    row.set(entry::kRunAt, std::min(now_ + debounce->period, latest));
    row.set(entry::kDebounceUntil, latest);
  }
  if (options_.expires_in) {
    row.set(entry::kExpiresAt, now_ + *options_.expires_in);
    check_starts_in_time(debounce ? "period" : options_.delay ? "delay" : "run_at", row, now_);
  }
  row.set(entry::kPriority, options_.priority);
  row.set(entry::kAttempts, 0);
  row.set(entry::kName, options_.name);
  row.set(entry::kMetadata, options_.metadata);
  row.set(entry::kWorkflowId, options_.workflow_id);
  row.set(entry::kApp, options_.app);
  row.set(entry::kAppVersion, options_.app_version);
  row.set(entry::kAttemptLog, options_.attempt_log);
  row.set(entry::kBatch, options_.batch);
  row.set(entry::kBatchId, batch_id_);
  if (!options_.depends_on.empty()) row.set(entry::kWaiting, true);

  const Settings& queue = *settings_;
  row.set(entry::kLeaseDuration,
          unless_default(either(options_.lease_duration, queue.lease_duration), kDefaultLeaseDuration));
  row.set(entry::kMaxAttempts, unless_default(either(options_.max_attempts, queue.max_attempts), kDefaultMaxAttempts));
  row.set(entry::kBackoffBase, unless_default(either(options_.backoff_base, queue.backoff_base), kDefaultBackoffBase));
  row.set(entry::kBackoffMax, unless_default(queue.backoff_max, kDefaultBackoffMax));
  row.set(entry::kDeadRetention, queue.dead_retention);
  row.set(entry::kDoneRetention, unless_default(queue.done_retention, Duration{}));
  if (kind() == Kind::job) row.set(entry::kTimeout, either(options_.timeout, queue.timeout));
  return row;
}

void Producer::append_copies(pg::Vector<Entry, 1>& rows, const Entry& draft, const Item& item) const {
  const JobId id = item.id ? *item.id : new_entry_id();
  const auto append = [&](Text group) {
    Entry& row = rows.emplace_back(draft);
    row.set(entry::kId, id);
    row.set(entry::kConsumerGroup, group);
    set_item(row, item);
  };
  if (!policy_of(kind()).fans_out) return append("");
  for (const std::string& group : settings_->job_groups()) append(group);
}

void Producer::store(std::span<Entry> rows) {
  entries_.add(rows, now_);
  if (policy_of(kind()).has_own_record) return;
  const std::span<const std::string> groups = settings_->job_groups();
  for (const std::string& group : groups)
    shmem::tally(options_.queue, group, false, options_.name.value_or(""))[shmem::Counter::enqueued] +=
        rows.size() / groups.size();
  if (batch_id_) count_in_batch({.batch_id = *batch_id_, .total = static_cast<int64_t>(rows.size())});
  if (options_.depends_on.empty()) return;
  pg::Vector<JobId> ids;
  for (size_t i = 0; i < rows.size(); i += groups.size()) ids.push_back(rows[i].get(entry::kId));
  add_dependencies(entries_, options_.depends_on, {ids.data(), ids.size()});
}

void Producer::add_all(std::span<const Item> items) {
  now_ = pg::now();
  const Entry common = draft(std::nullopt);
  while (!items.empty()) {
    pg::check_interrupts();
    const pg::Scratch scratch;
    pg::Vector<Entry, 1> rows;
    rows.reserve(std::min(items.size(), kRowsPerInsert));
    for (; !items.empty() && rows.size() < kRowsPerInsert; items = items.subspan(1))
      append_copies(rows, common, items.front());
    store({rows.data(), rows.size()});
  }
}

Admission Producer::add(const Item& item) {
  if (item.dedup_key) return admit(item, std::nullopt, IfFree::add).value();
  now_ = pg::now();
  return insert(item, std::nullopt);
}

Admission Producer::debounce(const Item& item, Duration period, std::optional<Duration> max_wait) {
  return admit(item, Debounce{period, max_wait}, IfFree::add).value();
}

std::optional<Admission> Producer::merge(const Item& item) {
  if (!item.dedup_key) return std::nullopt;
  if (!has_holds_) has_holds_ = may_have_holds(key_lanes(options_.queue));
  if (!*has_holds_ && !may_have_entries(entries_, key_lane(options_.queue, kind(), *item.dedup_key)))
    return std::nullopt;
  return admit(item, std::nullopt, IfFree::do_nothing);
}

Admission Producer::insert(const Item& item, const std::optional<Debounce>& debounce) {
  pg::Vector<Entry, 1> rows;
  append_copies(rows, draft(debounce), item);
  store({rows.data(), rows.size()});
  return {Admission::Outcome::added, rows.front().get(entry::kId), rows.front()};
}

Admission Producer::rewrite(std::span<Entry> copies, const Item& item, const std::optional<Debounce>& debounce) {
  using namespace entry;  // NOLINT(google-build-using-namespace)
  const Entry fresh = draft(debounce);
  for (Entry& row : copies) {
    copy_columns(row, fresh,
                 {kExpiresAt, kLeaseDuration, kBackoffBase, kBackoffMax, kDeadRetention, kDoneRetention, kPriority,
                  kMaxAttempts, kName, kApp, kAppVersion, kTimeout});
    if (debounce) {
      if (debounce->max_wait) row.set(kDebounceUntil, std::max(row.get(kEnqueuedAt) + *debounce->max_wait, now_));
      row.set(kRunAt, std::min(now_ + debounce->period, *row.get(kDebounceUntil)));
      if (options_.metadata) row.set(kMetadata, options_.metadata);
    } else {
      copy_columns(
          row, fresh,
          {kEnqueuedAt, kRunAt, kLapsedAt, kDebounceUntil, kAttempts, kLastError, kMetadata, kProgress, kAttemptLog});
    }
    // Being first in one line does not make it first in another.
    if (either(row.get(kOrderKey), row.get(kPartitionKey)) != either(item.order_key, item.partition_key))
      row.set(kClaimedAt, std::nullopt);
    set_item(row, item);
    entries_.save(row, now_);
  }
  return {Admission::Outcome::rewritten, copies.front().get(entry::kId), copies.front()};
}

std::optional<Admission> Producer::admit(const Item& item, const std::optional<Debounce>& debounce, IfFree if_free) {
  const Lane key = key_lane(options_.queue, kind(), *item.dedup_key);
  const auto may_change = [&](const KeyState& state) {
    if (!debounce) return options_.on_conflict == OnConflict::replace;
    return !state.copies.empty() && state.copies.front().has(entry::kDebounceUntil) &&
           (kind() == Kind::job || state.copies.front().get(entry::kName) == options_.name);
  };
  const bool may_rewrite = debounce || options_.on_conflict == OnConflict::replace;
  const size_t most_copies = kind() == Kind::job ? settings_->job_groups().size() : 1;
  // A group that has already started or finished the holder needs a new job to see the new payload.
  const auto is_untouched = [&](std::span<const Entry> copies) {
    return copies.size() == most_copies &&
           std::ranges::all_of(copies, [](const Entry& row) { return state_of(row) == State::pending; });
  };

  for (;;) {
    std::optional<pg::BriefLock> lock(std::in_place, lock_of_key(key));
    now_ = pg::now();
    KeyState state =
        may_rewrite ? read_key_to_rewrite(entries_, key, most_copies, now_) : read_key(entries_, key, now_);
    const std::span<Entry> copies(state.copies.data(), state.copies.size());
    if (state.holder && !may_change(state)) {
      return Admission{Admission::Outcome::held, *state.holder,
                       copies.empty() ? std::nullopt : std::optional(copies.front())};
    }

    const bool rewrites = !copies.empty() && (debounce || is_untouched(copies));
    if (if_free == IfFree::do_nothing && !rewrites && state.newcomer == 0) return std::nullopt;

    if (state.newcomer == 0 && try_lock_all(entries_, copies)) {
      end_bursts(entries_, state, may_rewrite && kind() == Kind::job, now_);
      const bool replaces = !debounce && options_.on_conflict == OnConflict::replace;
      (replaces ? supersede : release_key)(entries_, {state.doomed.data(), state.doomed.size()}, now_);
      if (!rewrites) supersede(entries_, copies, now_);
      if (state.holder && !debounce && (!rewrites || options_.dedup_for)) drop_holds(key);
      if (rewrites) revise_key(key, state);
      Admission admission = rewrites ? rewrite(copies, item, debounce) : insert(item, debounce);
      if (options_.dedup_for > Duration{}) hold_key(key, *item.dedup_key, admission.id, now_ + *options_.dedup_for);
      entries_.table().flush();
      return admission;
    }

    lock.reset();
    if (state.newcomer != 0) {
      pg::wait_for(state.newcomer);
    } else {
      // The key may have another holder by then, and a lock on this one would be out of order.
      for (const Entry& row : copies) entries_.table().wait_for_row(row);
    }
  }
}

void throw_keys_held(Text queue, std::span<const Text> keys, size_t total) {
  pg::JsonBuilder detail;
  detail.open_object().key("queue").add(queue).key("keys").open_array();
  for (const Text key : keys) detail.add(key);
  detail.close().key("total").add(static_cast<int64_t>(total)).close();
  const std::string subject =
      keys.size() == 1 ? concat("dedup_key ", pg::quoted(keys.front()), " is") : concat(keys.size(), " dedup_keys are");
  throw Error(sqlstate::kKeyHeld, concat(subject, " already held in queue ", pg::quoted(queue)),
              std::string(pg::json_text(detail.finish())));
}

JobId enqueue(const Options& options, const Item& item) {
  Entries entries(pg::Access::write);
  const Admission admission = Producer(entries, options).add(item);
  if (admission.outcome == Admission::Outcome::held && options.on_conflict == OnConflict::error) {
    throw_keys_held(options.queue, {&*item.dedup_key, 1}, 1);
  }
  return admission.id;
}

}  // namespace capstan::queue
