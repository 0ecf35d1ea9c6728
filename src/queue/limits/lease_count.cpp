#include "queue/limits/lease_count.hpp"

#include <algorithm>

#include "queue/store/tallies.hpp"
#include "shmem/hints/cursor.hpp"

namespace capstan::queue {
namespace {

// Fewer are cheap enough to read.
constexpr int64_t kLeasesWorthTallying = 32;

// A lease that is being renewed shows twice, once for each version.
class DistinctLeases {
 public:
  void add(JobId id, bool is_workers) {
    all_.push_back(id);
    if (is_workers) of_worker_.push_back(id);
  }

  void add_to(LeaseCount& count, int64_t sign) {
    count.all += sign * distinct(all_);
    count.of_worker += sign * distinct(of_worker_);
  }

 private:
  static int64_t distinct(pg::Vector<JobId, 16>& ids) {
    if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
    return std::unique(ids.begin(), ids.end()) - ids.begin();
  }

  pg::Vector<JobId, 16> all_;
  pg::Vector<JobId, 16> of_worker_;
};

struct Question {
  QueueGroup queue_group;
  uint64_t partition;
  std::optional<Text> worker;
  Instant now;

  [[nodiscard]] bool is_workers(const Entry& row) const { return worker && row.get(entry::kWorker) == worker; }
};

LeaseCount count_rows(Entries& entries, const Question& question) {
  const bool is_whole = question.partition == 0;
  shmem::Cursor leases(entries.table(), {.horizon = is_whole ? Instant::infinity() : kStageLeased,
                                         .uncommitted = true,
                                         .expected = is_whole ? size_t{16} : size_t{1}});
  if (is_whole) {
    leases.add_track(kByPlace, kLeaseLane, track_of(question.queue_group));
  } else {
    leases.add_short_lane(kByLine, line_lane(question.queue_group, question.partition));
  }
  LeaseCount count;
  DistinctLeases valid;
  while (pg::Sighting* found = leases.next()) {
    count.is_settled &= found->presence == pg::Presence::present && found->xid == 0;
    if (const Entry row(found->row); is_leased(row, question.now)) {
      valid.add(row.get(entry::kId), question.is_workers(row));
      count.first_deadline = std::min(count.first_deadline, deadline_of(row));
    }
    found->row.discard();
  }
  count.is_settled &= !leases.passed_own_departure();
  valid.add_to(count, 1);
  return count;
}

// Lapses are read after the tally. No lease begins meanwhile, so the tally has counted each that it does not list.
// A heartbeat that it has not heard of will find that its lease has lapsed, and undo itself.
void subtract_lapses(Entries& entries, const Question& question, const TallyReading& tally, LeaseCount& count) {
  shmem::Cursor cursor(entries.table(), {.horizon = question.now - kMicrosecond, .uncommitted = true});
  cursor.add_track(kByPlace, kLeaseLane, track_of(question.queue_group));
  DistinctLeases lapsed;
  while (pg::Sighting* found = cursor.next()) {
    const Entry row(found->row);
    const JobId id = row.get(entry::kId);
    const bool is_inside = question.partition == 0 || hash_of(row.get(entry::kPartitionKey)) == question.partition;
    // An open transaction that has cut a lease short may yet roll back.
    if (is_inside && found->presence != pg::Presence::arriving &&
        !std::ranges::binary_search(tally.listed, id, {}, &LeaseVersion::id)) {
      lapsed.add(id, question.is_workers(row));
    }
    found->row.discard();
  }
  lapsed.add_to(count, -1);
  count.first_deadline = std::min(count.first_deadline, cursor.next_due());
}

LeaseCount count_tallied(Entries& entries, const Question& question, const TallyReading& tally) {
  const uint64_t worker = hash_of(question.worker);
  LeaseCount count{.all = tally.counts.rows, .of_worker = tally.counts.worker_rows, .is_settled = tally.is_settled};
  DistinctLeases valid;
  for (const LeaseVersion& version : tally.listed) {
    if (version.deadline < question.now) continue;
    valid.add(version.id, version.worker == worker);
    count.first_deadline = std::min(count.first_deadline, version.deadline);
  }
  valid.add_to(count, 1);
  subtract_lapses(entries, question, tally, count);
  return count;
}

}  // namespace

LeaseCount count_leases(Entries& entries, QueueGroup queue_group, uint64_t partition, std::optional<Text> worker,
                        Instant now, pg::Access access) {
  const Question question{queue_group, partition, worker, now};
  const LeaseScope scope{entries.table().storage_id(), word_of(queue_group), partition};
  if (const std::optional<TallyReading> tally = read_tally(scope, worker))
    return count_tallied(entries, question, *tally);
  // This also puts the call's own writes in the index, where the making of a tally must find them.
  const LeaseCount count = count_rows(entries, question);
  if (count.all >= kLeasesWorthTallying && access == pg::Access::write) make_tally(scope);
  return count;
}

}  // namespace capstan::queue
