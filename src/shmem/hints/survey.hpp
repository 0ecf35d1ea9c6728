// Learns, in the order of the index, which of a lane's tracks are in a claim's way.
//
// Rank order jumps about in the index. In a lane that is short of memory, what is learnt that way is folded together
// with what is not yet known, and lost again. A survey leaves its findings side by side.
#pragma once

#include "shmem/hints/track_lister.hpp"

namespace capstan::shmem {

struct Judgement {
  bool can_be_taken = false;
  std::optional<Block> block = {};
};
// Of the first present entry of a track.
using Judge = FunctionRef<Judgement(const pg::Sighting&)>;

// Leaves out the tracks that rank behind as many that can be taken as the reading expects.
void survey(PlacedTable& table, const TrackLister& lane, const Reading& reading, Judge judge);

}  // namespace capstan::shmem
