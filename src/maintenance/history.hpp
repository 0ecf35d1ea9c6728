// The table behind queue_history, and the background worker's chore that fills it.
//
// Each count is added to a row of every resolution, so a coarse question reads few rows, and thinning out is deleting.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "pg/storage/table.hpp"
#include "schema/history.hpp"
#include "shmem/stats/totals.hpp"

namespace capstan::maintenance {

namespace history = schema::history;

struct Resolution {
  int32_t seconds;
  Duration kept_for;

  [[nodiscard]] constexpr Duration width() const { return Duration::seconds(seconds); }
};

// Each width divides the next. Rows are deleted by whole buckets of the last.
inline constexpr std::array<Resolution, 3> kResolutions = {{
    {60, Duration::seconds(int64_t{24} * 3600)},
    {300, Duration::seconds(int64_t{3} * 86400)},
    {3600, Duration::seconds(int64_t{35} * 86400)},
}};

// Buckets are counted from 2000-01-01 UTC.
Instant start_of_bucket(Instant instant, Duration width);

// What a row of a queue and a bucket is about.
struct Subject {
  bool is_workflow = false;
  // Empty for none. Nothing for the names that have no row of their own.
  std::optional<std::string> name = "";

  friend auto operator<=>(const Subject&, const Subject&) = default;
};

Subject subject_of(const pg::Row& row);
// Of the counters it has those that the table keeps.
shmem::Activity activity_of(const pg::Row& row);

class HistoryRecorder {
 public:
  // Returns when to run next.
  Instant run();

 private:
  struct News {
    std::map<Subject, shmem::Activity> activity;
    std::optional<int64_t> depth;
  };

  void gather();
  static void write(pg::OpenTable& table, const Resolution& resolution, Instant now, pg::Text queue, const News& news);

  // By queue. Kept until it has been written, since shared memory no longer has it.
  std::map<std::string, News> news_;
  // Those whose fall to zero is news. Nothing until the first run.
  std::optional<std::set<std::string>> queues_with_depth_;
};

}  // namespace capstan::maintenance
