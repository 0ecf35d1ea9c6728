// Changing a queue's settings, pauses and groups.
#pragma once

#include "queue/settings.hpp"

namespace capstan::queue {

// Holds the queue's settings lock, and the row to edit: a blank one if it has none.
class SettingsChange : Pinned {
 public:
  explicit SettingsChange(Text queue);

  pg::Row& row() { return row_; }
  // These reach every session's cache at commit, and wake the queue's waiters.
  void save();
  void erase();

 private:
  void announce();

  Text queue_;
  pg::OpenTable table_;
  pg::Row row_;
  bool exists_ = false;
};

enum class IfExists { merge, replace, keep, replace_if_latest };

struct Configuration {
  // A row of capstan.queue with the settings that were given, each valid by itself.
  pg::Row given;
  std::optional<Text> app_version;
  pg::Vector<Text> reset;
  IfExists if_exists = IfExists::merge;
};
void configure(Text queue, const Configuration& configuration);

// Each returns whether it changed anything.
bool pause(Text queue, std::optional<Text> partition_key, Instant until);
bool resume(Text queue, std::optional<Text> partition_key);
bool subscribe(Text queue, Text group, bool backlog);
bool unsubscribe(Text queue, Text group);

}  // namespace capstan::queue
