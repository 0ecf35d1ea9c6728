#include "queue/listing/failures.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "core/cause.hpp"

namespace capstan::queue {
namespace {

// "HTTP 500" and "HTTP 429" are two causes. More headlines than this with one pattern differ only in ids or the like.
constexpr size_t kMostHeadlinesApart = 10;

void add(Failure& total, const Failure& more) {
  total.jobs += more.jobs;
  total.first_at = std::min(total.first_at, more.first_at);
  if (more.last < total.last) return;
  total.last = more.last;
  total.last_group = more.last_group;
}

// The failures of one name and pattern: one for each headline, or one for all.
class Pattern {
 public:
  void count(const Failure& one, const std::string& pattern) {
    const auto found = is_merged_ ? failures_.begin() : std::ranges::find(failures_, one.cause, &Failure::cause);
    if (found != failures_.end()) return add(*found, one);
    failures_.push_back(one);
    // A headline that is its own pattern would select the others too.
    is_merged_ = failures_.size() > kMostHeadlinesApart || one.cause == pattern;
    if (!is_merged_) return;
    for (; failures_.size() > 1; failures_.pop_back()) add(failures_.front(), failures_.back());
    failures_.front().cause = pattern;
  }

  [[nodiscard]] const std::vector<Failure>& failures() const { return failures_; }

 private:
  std::vector<Failure> failures_;
  bool is_merged_ = false;
};

}  // namespace

std::vector<Failure> sum_up_failures(const JobSearch& dead_jobs, Walk& walk) {
  std::map<std::pair<std::string, std::string>, Pattern> patterns;
  walk_jobs(dead_jobs, walk, [&](const Entry& row) {
    const Instant finished_at = *row.get(entry::kFinishedAt);
    const Failure one{.name = std::string(row.get(entry::kName).value_or("")),
                      .cause = std::string(headline_of(row.get(entry::kLastError).value_or(""))),
                      .jobs = 1,
                      .first_at = finished_at,
                      .last = {finished_at, row.get(entry::kId)},
                      .last_group = std::string(row.get(entry::kConsumerGroup))};
    const std::string pattern = pattern_of(one.cause);
    patterns[{one.name, pattern}].count(one, pattern);
    walk.spend(1);
    return true;
  });
  std::vector<Failure> all;
  for (const auto& [key, pattern] : patterns)
    all.insert(all.end(), pattern.failures().begin(), pattern.failures().end());
  std::ranges::sort(all, std::greater(), [](const Failure& failure) { return std::tie(failure.jobs, failure.last); });
  return all;
}

}  // namespace capstan::queue
