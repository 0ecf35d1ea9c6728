// On an ordered queue, finds the heads of one partition's lines, where order keys give it several.
// Lines have hints as partitions do, so a search costs nothing for those that are blocked.
#pragma once

#include "queue/claim/scope.hpp"
#include "queue/limits/gate.hpp"

namespace capstan::queue {

// After a retry, the head of a line may stand behind any number of its followers. Whether it is due, and in the track
// in which this follower was met.
bool is_head_further_on(const Refusal& refusal, const Entry& follower, const shmem::PlaceIndex& index, Instant now);

class LineSearch : Pinned {
 public:
  // Whether the partition has, or lately had, pending entries with an order key. Partition zero is none.
  static bool is_needed(Entries& entries, const Scope& scope, uint64_t partition);

  LineSearch(Entries& entries, const Scope& scope, Gate& gate, uint64_t partition);

  // The best head that is due and has not been popped.
  const Entry* peek();
  Entry pop();

  // When time alone may give it a head that it has passed over.
  [[nodiscard]] Instant next_change() const { return std::min(next_change_, cursor_.next_due()); }
  // Whether nothing better than what peek shows can be taken before then, unless somebody writes to the partition.
  [[nodiscard]] bool is_lasting() const { return is_lasting_ && !cursor_.passed_open_writer(); }

 private:
  struct LineJudge {
    Gate& gate;
    shmem::Judgement operator()(const pg::Sighting& found) const;
  };

  void consider_own_line(uint64_t partition);
  void consider(const pg::Sighting& found);
  void add_head(const Entry& head);
  void note(const Refusal& refusal);

  const Scope& scope_;
  Gate& gate_;
  LineJudge judge_{gate_};
  shmem::Cursor cursor_;
  // A heap, best first.
  pg::Vector<Entry, 1> heads_;
  // The cursor has nothing left that is better than this.
  std::optional<Precedence> reached_ = Precedence{};
  Instant next_change_ = Instant::infinity();
  bool is_lasting_ = true;
};

inline Precedence precedence_of(const Entry& row) {
  return {row.get(entry::kPriority), {row.get(entry::kRunAt), row.get(entry::kId)}};
}

}  // namespace capstan::queue
