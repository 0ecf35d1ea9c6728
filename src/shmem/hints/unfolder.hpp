// Replaces a lane's folds by what the index holds in them.
#pragma once

#include "shmem/hints/track_reader.hpp"

namespace capstan::shmem {

class Unfolder {
 public:
  Unfolder(PlacedTable& table, const PlaceIndex& index, const LaneId& id, Stripe stripe, const Reading& reading)
      : table_(&table), index_(&index), id_(id), stripe_(stripe), reading_(&reading) {}

  struct Outcome {
    bool is_unfolded;
    size_t tracks;
  };
  // The fold that ended the listing, in the shared store unless another is given.
  Outcome unfold(const Listing& listing, HintStore* own_store = nullptr);

 private:
  Track read_heads(const Fold& fold, pg::Vector<Place>& heads);

  PlacedTable* table_;
  const PlaceIndex* index_;
  LaneId id_;
  Stripe stripe_;
  const Reading* reading_;
  size_t failures_ = 0;
};

}  // namespace capstan::shmem
