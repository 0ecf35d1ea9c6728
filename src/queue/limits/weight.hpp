// A partition's share of the claims on a fair queue.
#pragma once

#include "queue/store/partitions.hpp"

namespace capstan::queue {

// Of this entry's partition, from 1 to kMaxWeight. It reads nothing unless the queue has weights.
inline int32_t partition_weight(const Settings& settings, const Entry& member) {
  if (!settings.partitions_have.weight || !member.has(entry::kPartitionKey)) return kDefaultWeight;
  const std::optional<pg::Row> own =
      pg::OpenTable(partition_setting::table, pg::Access::read)
          .find(partition_setting::kPrimaryKey, {member.value(entry::kQueue), member.value(entry::kPartitionKey)});
  return own ? own->get(partition_setting::kWeight).value_or(kDefaultWeight) : kDefaultWeight;
}

}  // namespace capstan::queue
