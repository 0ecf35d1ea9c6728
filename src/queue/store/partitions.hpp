// Reading the pauses and settings of single partitions. A queue may have very many, so sessions cache only whether it
// has any, and a claim looks up those of the partitions that it meets.
#pragma once

#include <cstdint>
#include <optional>

#include "queue/store/settings.hpp"
#include "schema/partition_setting.hpp"

namespace capstan::queue {

namespace partition_setting = schema::partition_setting;

inline constexpr int32_t kDefaultWeight = 1;
inline constexpr int32_t kMaxWeight = 1000000;

struct PartitionRow {
  // As committed, or as this transaction has left it.
  std::optional<pg::Row> row;
  // No open transaction has changed it. One that does so later tells the hints.
  bool is_settled = true;
};

// For partition_pause or partition_setting, which it opens when first asked.
class PartitionReader : Pinned {
 public:
  PartitionReader(pg::Table& table, const pg::Index& primary_key) : table_(table), primary_key_(primary_key) {}

  // The partition of this entry, which must have one.
  PartitionRow read(const Entry& member);

 private:
  pg::Table& table_;
  const pg::Index& primary_key_;
  std::optional<pg::OpenTable> open_;
};

// Call after deleting such a row: a transaction cannot see its own deletions, which it may yet roll back.
void note_partition_row_deleted();

}  // namespace capstan::queue
