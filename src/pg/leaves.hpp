// Reaching a B-tree's leaf without a descent. A queue reads and writes each index at a few spots that move slowly,
// so the leaf that a session used last time is nearly always the right one again.
// Call all of this under a guard.
#pragma once

#include <array>

#include "pg/server.hpp"

extern "C" {
#include <access/nbtree.h>
}

namespace capstan::pg {

// Only a guess: the page may since have been split, deleted or given to another part of the index.
struct RecentLeaf {
  BlockNumber block = InvalidBlockNumber;
  Buffer buffer = InvalidBuffer;
  // Where the latest insert went, or MaxOffsetNumber if that was the end of the leaf.
  OffsetNumber offset = InvalidOffsetNumber;
  uint16_t uses = 0;

  // The page, locked, if it is in memory and is a live leaf with at least one entry. Otherwise InvalidBuffer.
  [[nodiscard]] Buffer lock(Relation index, int access);
  // The leftmost leaf that may hold the key, locked and remembered. InvalidBuffer for a read of an empty index.
  Buffer descend(Relation table, Relation index, BTScanInsert key, int access);
};

class RecentLeaves {
 public:
  // `spot` is any number that keys which lie near each other have in common.
  RecentLeaf& at(uint64_t spot);

 private:
  std::array<std::pair<uint64_t, RecentLeaf>, 32> leaves_{};
};

// The spot of a place, or of any key that ends in a position.
uint64_t spot_of(Bytes key);

// Adds the entry as index_insert would, if that takes no more than putting it on its leaf.
// Otherwise it changes nothing and returns false: the leaf is full, or has an equal key that needs looking into.
bool try_add_to_leaf(Relation table, Relation index, IndexTuple entry, bool must_be_unique, RecentLeaf& recent);

}  // namespace capstan::pg
