#pragma once

#include "pg/memory.hpp"

struct SnapshotData;

namespace capstan::pg {

// The transactions that had ended when it was made, and what this one had written.
class Moment : Pinned {
 public:
  Moment();
  ~Moment();
  [[nodiscard]] SnapshotData* snapshot() const { return snapshot_; }

 private:
  SnapshotData* snapshot_;
};

}  // namespace capstan::pg
