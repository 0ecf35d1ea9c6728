// What committed transactions have counted, in shared memory: since the server started, and lately by name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shmem/stats/counters.hpp"

namespace capstan::shmem {

struct Histogram {
  // Inclusive upper bounds, each of which bounds a bucket of Timings too. One more bucket holds the rest.
  // Buckets are not cumulative.
  static constexpr std::array<Duration, 12> kBounds = {
      Duration::milliseconds(1),   Duration::milliseconds(5), Duration::milliseconds(25), Duration::milliseconds(100),
      Duration::milliseconds(250), Duration::seconds(1),      Duration::seconds(5),       Duration::seconds(15),
      Duration::seconds(60),       Duration::seconds(300),    Duration::seconds(1800),    Duration::seconds(7200)};

  std::array<uint64_t, kBounds.size() + 1> buckets{};
  double seconds = 0;
};

struct Totals {
  Counts counts{};
  Histogram waiting;
  Histogram running;
};

struct Series {
  std::string queue;
  std::string group;  // empty for none
  bool is_workflow = false;
  Totals totals = {};
};

// This database's series. The server keeps about 2,000; beyond that the longest idle ones start again from zero.
std::vector<Series> read_counters();

struct Activity {
  Activity& operator+=(const Activity& other);

  Counts counts{};
  Timings waiting{};
  Timings running{};
};

struct RecentActivity {
  std::string queue;
  bool is_workflow = false;
  // Empty for none. Nothing for the names that there was no room to tell apart.
  std::optional<std::string> name;
  Activity activity;
};

// What has happened in this database since the last call. A name can come several times.
std::vector<RecentActivity> take_recent_activity();

// Whose a tally is. Making one can throw, and publishing cannot.
struct TallyOwner {
  TallyOwner(std::string_view queue_name, std::string_view group_name, bool of_workflows,
             std::optional<std::string_view> job_name);

  // Differ for each series of each database, and for each name in it.
  static uint64_t series_key_of(std::string_view queue, std::string_view group, bool is_workflow);
  static uint64_t name_key_of(uint64_t series_key, std::optional<std::string_view> name);

  uint64_t installation;
  uint64_t series_key;
  uint64_t name_key;
  std::string queue;
  std::string group;
  bool is_workflow;
  std::optional<std::string> name;
};

uint64_t installation_id();
void publish(const TallyOwner& owner, const Tally& tally);

}  // namespace capstan::shmem
