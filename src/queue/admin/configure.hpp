// Changing the settings and pauses of a queue and its partitions.
#pragma once

#include "queue/store/settings_change.hpp"

namespace capstan::queue {

enum class IfExists { merge, replace, keep, replace_if_latest };

struct Configuration {
  // A row of capstan.queue, or of partition_setting, with the settings that were given, each valid by itself.
  pg::Row given;
  std::optional<Text> app_version;
  pg::Vector<Text> reset;
  IfExists if_exists = IfExists::merge;
};
void configure(Text queue, const Configuration& configuration);
// Merges, and returns the partition's settings.
pg::Row configure_partition(Text queue, Text partition_key, const Configuration& configuration);

// Each returns whether it changed anything.
bool pause(Text queue, std::optional<Text> partition_key, Instant until);
bool resume(Text queue, std::optional<Text> partition_key);

}  // namespace capstan::queue
