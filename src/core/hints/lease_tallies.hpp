// Counts of the rows that hold a lease, so that a claim under a limit need not read them all.
//
// A tally counts the committed rows of its scope, lapsed or not, and lists the row versions that a transaction has
// written or deleted until a reader learns how that transaction ended. Writers report a change after making it and
// before they commit, so no ending needs a callback. Forgetting a tally is always safe, and each is forgotten in
// time, so that a write that nobody reported cannot mislead for ever.
//
// It takes no lock, and works at any address, so that it can live in shared memory.
#pragma once

#include <array>
#include <atomic>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/function_ref.hpp"
#include "core/time.hpp"

namespace capstan {

struct LeaseScope {
  uint64_t storage = 0;
  uint64_t queue_group = 0;
  // Zero stands for the whole queue group.
  uint64_t partition = 0;

  friend constexpr auto operator<=>(const LeaseScope&, const LeaseScope&) = default;
};

// One version of a row that holds a lease.
struct LeaseVersion {
  int64_t id = 0;
  // Where it lies in the table.
  uint64_t address = 0;
  Instant deadline;
  uint64_t worker = 0;
  // The transactions that wrote and deleted it. Zero for a writer that has committed, and for no deleter.
  uint64_t writer = 0;
  uint64_t deleter = 0;
};

// Tells without a lock that a queue group has no tally, which is all that most writers need to know.
class TallyFlags {
 public:
  [[nodiscard]] bool any() const { return total_ != 0; }
  [[nodiscard]] bool may_have_tally(const LeaseScope& scope) const { return tallies_[slot_of(scope)] != 0; }
  void add(const LeaseScope& scope, int32_t tallies) {
    total_ += tallies;
    tallies_[slot_of(scope)] += tallies;
  }

 private:
  static constexpr size_t kSlots = 4093;
  static size_t slot_of(const LeaseScope& scope) { return (scope.storage ^ scope.queue_group) % kSlots; }

  std::atomic<int32_t> total_;
  std::array<std::atomic<int32_t>, kSlots> tallies_;
};

class LeaseTallies : Pinned {
 public:
  // Lays out a store in the memory, which then bounds it.
  static void format(void* memory, size_t size);
  // `second` is the time by any clock that all users of the memory share.
  LeaseTallies(void* formatted_memory, TallyFlags& flags, int64_t second);

  // To make a tally, one process at a time begins it, reads every version that is not dead, and completes it with them.
  // Completing fails if it does not fit, or was forgotten meanwhile.
  void begin(const LeaseScope& scope);
  bool complete(const LeaseScope& scope, std::span<const LeaseVersion> found, int64_t seconds_to_live);

  // The transaction has deleted one version, written another, or both.
  // Returns true if it is new to the tally, and so much is listed that it should settle what it can.
  bool note(const LeaseScope& scope, uint64_t xid, const std::optional<LeaseVersion>& deleted,
            const std::optional<LeaseVersion>& written);

  // These leave out the listed versions.
  struct Counts {
    int64_t rows = 0;
    int64_t worker_rows = 0;
  };
  // Visits the listed versions, by id. Nothing if there is no complete tally.
  std::optional<Counts> read(const LeaseScope& scope, uint64_t worker, FunctionRef<void(const LeaseVersion&)> visit);

  // Applies the ends of transactions. Both lists are sorted.
  void settle(const LeaseScope& scope, std::span<const uint64_t> committed, std::span<const uint64_t> aborted);

  // Of one queue group and its partitions, or of a whole table.
  void forget(uint64_t storage, std::optional<uint64_t> queue_group = std::nullopt);

 private:
  struct Tally;
  struct State;

  Tally* find(const LeaseScope& scope);
  void erase(const LeaseScope& scope);
  // A tally that runs out of memory is forgotten, and then this returns false.
  bool change(const LeaseScope& scope, FunctionRef<void(Tally&)> edit);

  State* state_;
  TallyFlags& flags_;
  int64_t second_;
};

// Applies the ends of transactions to one version. Returns false if it is dead.
bool apply_endings(LeaseVersion& version, std::span<const uint64_t> committed, std::span<const uint64_t> aborted);

}  // namespace capstan
