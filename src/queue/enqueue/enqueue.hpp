// Adding entries: copying their queue's settings to them, fanning them out to groups, and deduplicating them.
#pragma once

#include "queue/store/entries.hpp"
#include "queue/store/settings.hpp"

namespace capstan::queue {

enum class OnConflict { error, keep, replace };

// What the entries of one call have in common. The caller has validated it.
struct Options {
  Text queue;
  int32_t priority = 0;
  std::optional<Duration> delay = {};
  std::optional<Instant> run_at = {};
  std::optional<Duration> expires_in = {};
  std::optional<int32_t> max_attempts = {};
  std::optional<Text> name = {};
  std::optional<Json> metadata = {};
  OnConflict on_conflict = OnConflict::error;
  std::optional<Duration> dedup_for = {};
  std::optional<Duration> lease_duration = {};
  std::optional<Duration> backoff_base = {};
  std::optional<Duration> timeout = {};
  std::optional<Text> batch = {};
  // From unmet_dependencies.
  std::span<const JobId> depends_on = {};
  // With a workflow id, the entry is a workflow's.
  std::optional<Text> workflow_id = {};
  std::optional<Text> app = {};
  std::optional<Text> app_version = {};
  // Of a workflow that is brought back.
  std::optional<Json> attempt_log = {};
};

struct Item {
  std::optional<Json> payload = {};
  std::optional<Text> partition_key = {};
  std::optional<Text> dedup_key = {};
  std::optional<Text> order_key = {};
  // From new_entry_id, and not in use. Otherwise one is drawn.
  std::optional<JobId> id = {};
};

struct Admission {
  enum class Outcome {
    added,
    held,       // another entry holds the key, and nothing was changed
    rewritten,  // the holder was replaced or put off, and is now locked
  };

  Outcome outcome = Outcome::added;
  JobId id = 0;
  // The new entry or the holder (its first copy). Missing for a key that only dedup_for still holds.
  std::optional<Entry> row;
};

// Holds the queue's groups still until the transaction ends. Jobs are counted here; workflows count themselves.
class Producer : Pinned {
 public:
  Producer(Entries& entries, const Options& options);

  // Never raises QC003: see throw_keys_held. It may wait for another producer of the same key.
  Admission add(const Item& item);
  // As add, if the key's holder is kept or rewritten. It does nothing where add would make a new entry, and
  // may miss a holder that is just arriving.
  std::optional<Admission> merge(const Item& item);
  // A debounced holder takes this call's options, but keeps its metadata and max_wait unless they are given.
  // A holder that is not debounced, or has another name where both are workflows, keeps the key.
  Admission debounce(const Item& item, Duration period, std::optional<Duration> max_wait);
  // For items that have ids and no deduplication key.
  void add_all(std::span<const Item> items);

  // The clock, as the latest of those calls read it.
  [[nodiscard]] Instant now() const { return now_; }

 private:
  struct Debounce {
    Duration period;
    std::optional<Duration> max_wait;
  };

  enum class IfFree { add, do_nothing };

  std::optional<Admission> admit(const Item& item, const std::optional<Debounce>& debounce, IfFree if_free);
  Admission insert(const Item& item, const std::optional<Debounce>& debounce);
  Admission rewrite(std::span<Entry> copies, const Item& item, const std::optional<Debounce>& debounce);
  [[nodiscard]] Entry draft(const std::optional<Debounce>& debounce) const;
  void append_copies(pg::Vector<Entry, 1>& rows, const Entry& draft, const Item& item) const;
  void store(std::span<Entry> rows);
  [[nodiscard]] Kind kind() const { return options_.workflow_id ? Kind::workflow : Kind::job; }

  Entries& entries_;
  Options options_;
  std::shared_ptr<const Settings> settings_;
  std::optional<int64_t> batch_id_;
  std::optional<bool> has_holds_;
  Instant now_;
};

[[noreturn]] void throw_keys_held(Text queue, std::span<const Text> keys, size_t total);

// One job, in a store of its own. Raises QC003 under OnConflict::error.
JobId enqueue(const Options& options, const Item& item);

}  // namespace capstan::queue
