// Checks the hints against the indexes, a bounded piece at a time, and mends them where they hide a row.
// Nothing is known to make them wrong. This is what keeps a cause that nobody has thought of from stranding work.
#pragma once

#include "core/hints/track_rules.hpp"
#include "shmem/hints/hints.hpp"

namespace capstan::shmem {

class Audit {
 public:
  // Whether a row that hints keep back under this rules could in fact be taken.
  using IsWronglyBlocked = bool (*)(const pg::Row& row, TrackRules rules);

  struct Progress {
    size_t faults = 0;
    bool finished_round = false;
  };

  // Looks at about this many index entries. It reads only lanes that have hints, and jumps over their spans.
  Progress advance(size_t entries, IsWronglyBlocked is_wrongly_blocked);

 private:
  class Step;

  size_t table_ = 0;
  // The lane in hand. Which of the table's indexes has it is not recorded, so each is tried.
  std::optional<Lane> lane_;
  size_t index_ = 0;
  std::optional<PlaceKey> from_;
};

}  // namespace capstan::shmem
