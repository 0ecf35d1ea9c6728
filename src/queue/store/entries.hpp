// The store of entries. Every write goes through here, which keeps places, hints and waiters in step with the row.
#pragma once

#include "queue/store/places.hpp"
#include "shmem/stats/counters.hpp"

namespace capstan::queue {

enum class Outcome;
enum class Remains;

// Open one per call, and close it before sleeping.
class Entries : Pinned {
 public:
  explicit Entries(pg::Access access);

  // For locks and cursors. Write through the methods below.
  shmem::PlacedTable& table() { return table_; }

  // Until `visit` returns false.
  void scan(const pg::Index& index, const pg::Key& key, FunctionRef<bool(Entry&)> visit,
            pg::Direction direction = pg::Direction::forward);
  // One row per consumer group, in lock order.
  void each_copy(JobId id, FunctionRef<void(Entry&)> visit);
  std::optional<Entry> find(JobId id, Text group = {});
  // The entry that has this lease, lapsed or not. After locking it, check is_valid.
  std::optional<Entry> find(Lease lease);

  void add(std::span<Entry> rows, Instant now);

  // These write a row that was read from the table. They never wait, and fail, leaving the row of no use,
  // if another transaction has locked or changed it. They cannot fail once it is locked exclusively.
  [[nodiscard]] bool try_save(Entry& row, Instant now);
  void save(Entry& locked, Instant now);
  // For a new deadline alone. A no_key_update lock is enough, so a shared lock does not hold it up.
  void save_renewal(Entry& locked, Instant now);

 private:
  friend bool try_settle(Entries& entries, Entry& row, Outcome outcome, Remains remains, Instant now);
  friend bool try_discard(Entries& entries, Entry& settled);

  [[nodiscard]] bool try_remove(Entry& row);
  bool try_exclude_sharers(Entry& row);
  bool is_limited(QueueGroup queue_group, const Entry& row);
  void announce_departure(const Entry& row, const Place& place, const Blockable& blockable, bool stays_leased);
  void announce_arrival(const Entry& row, Instant now);

  shmem::PlacedTable table_;
  // So that a run of one queue's rows asks once.
  std::optional<std::pair<QueueGroup, bool>> latest_limits_;
};

// The counters of the entry's queue, group and kind.
shmem::Tally& tally_of(const Entry& row);

// Throws unless a change to a locked row succeeded.
void expect_locked(bool changed);

}  // namespace capstan::queue
