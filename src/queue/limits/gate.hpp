// Decides, for one claim, which entries the queue's limits let through.
//
// Limits are exact because claims on a limited queue group run one at a time, for the length of the call only,
// and count the leases of open and prepared transactions too.
#pragma once

#include <boost/container/map.hpp>

#include "pg/process/lock.hpp"
#include "queue/limits/lease_count.hpp"
#include "queue/limits/line.hpp"
#include "queue/limits/rate_ledger.hpp"
#include "queue/store/entries.hpp"
#include "queue/store/partitions.hpp"

namespace capstan::queue {

struct Refusal {
  // As queue_explain names it.
  const char* reason = nullptr;
  // When time alone may lift it.
  Instant until = Instant::infinity();
  // It rests on committed rows only, so it holds until then unless somebody writes to the partition.
  bool is_lasting = false;
  bool binds_only_this_worker = false;
  // Under `ordered`: the head of the line.
  const Entry* blocker = nullptr;
  // No other transaction is writing it, and this one's snapshot shows it.
  bool blocker_is_free = false;
  // The limit that was reached, if it is the partition's own.
  std::optional<int32_t> own_limit = std::nullopt;

  [[nodiscard]] bool is_for_order() const { return Text(reason) == "ordered"; }
};

// Hints notice only the changes made since a track was opened, so only a fresh reading gives a lasting refusal.
enum class Recency { any, fresh };

class Gate : Pinned {
 public:
  // With Access::write it takes the limit lock, if there are limits. Then it reads the clock.
  Gate(Entries& entries, const Settings& settings, QueueGroup queue_group, std::optional<Text> worker, size_t wanted,
       pg::Access access);

  [[nodiscard]] Instant now() const { return now_; }

  std::optional<Refusal> queue_refusal();
  // By the limits of its partition, or by order. Its blocker is valid until the line is read afresh or admitted to.
  std::optional<Refusal> partition_refusal(const Entry& row, Recency recency = Recency::any);
  // These are for an ordered queue. The second is what one more entry at the end of the line would get.
  std::optional<Refusal> order_refusal(const Entry& row, Recency recency);
  std::optional<Refusal> refusal_in_line(uint64_t name, Recency recency);
  void admit(const Entry& row);
  // Lets it read afresh the partitions that this claim has taken nothing from.
  void forget_refused();
  // Lets the next claim in.
  void finish();

 private:
  struct Usage {
    Limits limits;
    // The part of them that is the partition's own.
    Limits own_limits;
    bool limits_are_settled = true;
    LeaseCount leases;
    std::optional<RateWindow> window;
    int32_t admitted = 0;
  };

  struct LimitNames {
    const char* concurrency;
    const char* worker_concurrency;
    const char* rate;
  };

  Usage& queue_usage();
  Usage& partition_usage(const Entry& member);
  void read_own_limits(const Entry& member, Usage& usage);
  std::optional<Refusal> refusal_by_pause(const Entry& member);
  std::optional<Refusal> refusal_by_partition(const Entry& row, Recency recency);
  void read_usage(uint64_t partition, Usage& usage);
  static std::optional<Refusal> refusal_by(const Usage& usage, const LimitNames& names);
  [[nodiscard]] std::optional<Refusal> refusal_behind(const Line& line) const;

  Entries& entries_;
  const Settings& settings_;
  QueueGroup queue_group_;
  std::optional<Text> worker_;
  int64_t wanted_;
  pg::Access access_;
  std::optional<pg::BriefLock> lock_;
  Instant now_;
  std::optional<RateLedger> ledger_;
  PartitionReader pauses_{paused::table, paused::kPrimaryKey};
  PartitionReader own_settings_{partition_setting::table, partition_setting::kPrimaryKey};
  // Partition zero stands for the queue.
  boost::container::map<uint64_t, Usage, std::less<>, pg::Allocator<std::pair<const uint64_t, Usage>>> usages_;
  // Empty once this claim has taken the head.
  boost::container::map<uint64_t, std::optional<Line>, std::less<>,
                        pg::Allocator<std::pair<const uint64_t, std::optional<Line>>>>
      lines_;
};

// For shmem::Audit: whether the partition of this pending entry is open, under settings that still have this rules.
bool is_partition_open(const pg::Row& pending, TrackRules rules);

}  // namespace capstan::queue
