// Chooses entries in claim order, for a claim or for a look at what one would get.
#pragma once

#include <boost/container/map.hpp>
#include <memory>

#include "queue/claim/line_search.hpp"

namespace capstan::queue {

Rank rank_of(const Entry& row, uint64_t turn = 0);

// Leases that have run out and are still in place. They compete with pending entries without being written first.
struct Lapses {
  pg::Vector<Entry, 1> rows;
  // There were too many to deal with at once.
  bool has_more = false;
  Instant next = Instant::infinity();
};

// With Access::write, it exhausts those without attempts, and puts the rest back if there are many.
Lapses gather_lapses(Entries& entries, const Scope& scope, pg::Access access);

class Selection : Pinned {
 public:
  // Returns false if the entry could not be had after all.
  using Take = FunctionRef<bool(Entry&)>;

  Selection(Entries& entries, const Scope& scope, Gate& gate, pg::Access access, size_t wanted, Take take);

  // `done` means that it took something.
  shmem::Look run(Lapses& lapses);
  // Whether it went back for entries that rank before some that it had taken.
  [[nodiscard]] bool went_back() const { return went_back_; }

 private:
  // A candidate that the cursor will not come to.
  struct Loose {
    Rank rank;
    Entry row;
    // Where it came from, if that has more.
    LineSearch* source;
  };

  // How to read the entries that have a partition key. Each way costs more to keep up, and skips more that is refused.
  enum class Way { in_claim_order, by_partition, by_own_view };

  [[nodiscard]] uint64_t view_for(Way way) const;
  [[nodiscard]] bool has_proved_necessary(Way way) const;
  std::optional<Way> walk(Way way, bool reserves = false);
  bool is_finished();
  void add_loose(const Entry& row, uint64_t turn);
  void add_next_of(LineSearch& search);
  void offer_loose();
  void search_lines(shmem::Cursor& cursor, uint64_t partition);
  void count_claim(shmem::Cursor& cursor, const Entry& row) const;
  void clear_away(shmem::Cursor& cursor, Entry& row);
  static std::optional<Instant> block_for(const Refusal& refusal, Way way);
  shmem::Judgement judgement_of(const Entry& row, Way way);
  void pass_partition(shmem::Cursor& cursor, const Entry& row, const Refusal& refusal, Way way);
  void note(const Refusal& refusal);
  bool take(Entry& row);

  Entries& entries_;
  const Scope& scope_;
  Gate& gate_;
  bool for_real_;
  size_t wanted_;
  Take take_;
  // A heap, best first.
  pg::Vector<Loose> loose_;
  // By partition.
  boost::container::map<uint64_t, std::unique_ptr<LineSearch>, std::less<>,
                        pg::Allocator<std::pair<const uint64_t, std::unique_ptr<LineSearch>>>>
      searches_;
  pg::Vector<JobId> taken_;
  size_t unclaimable_seen_ = 0;
  bool passed_reservation_ = false;
  bool went_back_ = false;
  shmem::Look look_;
};

}  // namespace capstan::queue
