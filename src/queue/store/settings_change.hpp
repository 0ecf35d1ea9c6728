// Writing a queue's row of settings.
#pragma once

#include "queue/store/settings.hpp"

namespace capstan::queue {

// Holds the queue's settings lock, and the row to edit: a blank one if it has none.
class SettingsChange : Pinned {
 public:
  explicit SettingsChange(Text queue);

  pg::Row& row() { return row_; }
  // These reach every session's cache at commit, and wake the queue's waiters.
  void save();
  void erase();

  // Runs a write to one partition's pause or settings, given what that row has before and after it.
  void change_partition(Text partition_key, const PartitionTraits& before, const PartitionTraits& after,
                        FunctionRef<void()> write);

 private:
  void wake(std::span<const std::string> groups);
  void announce(std::span<const std::string> groups);

  Text queue_;
  pg::OpenTable table_;
  pg::Row row_;
  bool exists_ = false;
};

}  // namespace capstan::queue
