// The entry point of history.sql.
#include "maintenance/history.hpp"

#include <algorithm>
#include <functional>

#include "pg/call/call.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/store/check_queue.hpp"

namespace capstan::monitor {
namespace {

namespace history = maintenance::history;
using maintenance::kResolutions;
using maintenance::Resolution;
using maintenance::start_of_bucket;
using maintenance::Subject;
using pg::Text;
using shmem::Counter;

constexpr Duration kDefaultSpan = Duration::seconds(3600);
constexpr Duration kWidestBucket = Duration::seconds(int64_t{366} * 86400);

// Sums stored rows, which must come in the order of time, into the call's.
class Buckets : Pinned {
 public:
  Buckets(pg::Call& call, bool by_name) : call_(call), by_name_(by_name) {}

  void add(const pg::Row& row, Duration width) {
    const Instant start = start_of_bucket(row.get(history::kStartsAt), width);
    if (start != start_) finish();
    width_ = sums_.empty() ? width : std::max(width, width_);
    start_ = start;
    sums_[by_name_ ? maintenance::subject_of(row) : Subject{}] += maintenance::activity_of(row);
    if (const std::optional<int64_t> depth = row.get(history::kDepth))
      depths_[std::string(row.get(history::kQueue))] = *depth;
  }

  void finish() {
    int64_t depth = 0;
    for (const auto& [queue, own] : std::exchange(depths_, {})) depth += own;
    // A row that was stored only for the depth.
    if (const auto unnamed = sums_.find({}); sums_.size() > 1 && unnamed != sums_.end() && is_idle(unnamed->second))
      sums_.erase(unnamed);
    for (const auto& [subject, activity] : std::exchange(sums_, {})) add_row(subject, activity, depth);
  }

 private:
  static bool is_idle(const shmem::Activity& activity) {
    return std::ranges::max(activity.counts) == 0 && activity.waiting == Timings{} && activity.running == Timings{};
  }

  void add_row(const Subject& subject, const shmem::Activity& activity, int64_t depth) {
    const auto count = [&](Counter counter) { return static_cast<int64_t>(activity.counts[counter]); };
    const std::optional<Text> name = subject.name == "" ? std::nullopt : std::optional<Text>(subject.name);
    const std::optional<Text> kind =
        by_name_ ? std::optional<Text>(subject.is_workflow ? "workflow" : "job") : std::nullopt;
    call_.add_row(start_, name, count(Counter::enqueued), count(Counter::acked), count(Counter::retried),
                  count(Counter::dead), percentile(activity.waiting, 0.5), percentile(activity.waiting, 0.95),
                  percentile(activity.waiting, 0.99), percentile(activity.running, 0.5),
                  percentile(activity.running, 0.95), percentile(activity.running, 0.99), depth, count(Counter::failed),
                  kind, !subject.name, width_);
  }

  pg::Call& call_;
  bool by_name_;
  Instant start_;
  Duration width_;
  std::map<Subject, shmem::Activity> sums_;
  // Each queue's latest.
  std::map<std::string, int64_t> depths_;
};

class Reader : Pinned {
 public:
  Reader(std::optional<Text> queue, std::function<bool(Text)> admits_queue)
      : queue_(queue), admits_queue_(std::move(admits_queue)) {}

  // From when on this resolution has everything.
  Instant complete_from(const Resolution& resolution) {
    return start_of_bucket(next_start(resolution, Instant::minus_infinity()), kResolutions.back().width());
  }

  // The stored buckets that start from `from` and before `until`.
  void read(const Resolution& resolution, Instant from, Instant until, FunctionRef<void(const pg::Row&)> visit) {
    const auto visit_row = [&](pg::Row& row) {
      if (admits_queue_(row.get(history::kQueue))) visit(row);
      return true;
    };
    for (Instant start = next_start(resolution, from); start < until;
         start = next_start(resolution, start + kMicrosecond)) {
      const pg::Scratch scratch;
      const auto scan = [&](std::initializer_list<pg::Value> equal) {
        table_.scan(history::kPrimaryKey, {.equal = equal, .as_of = &moment_}, visit_row);
      };
      if (queue_) {
        scan({pg::to_value(resolution.seconds), pg::to_value(start), pg::to_value(*queue_)});
      } else {
        scan({pg::to_value(resolution.seconds), pg::to_value(start)});
      }
    }
  }

 private:
  Instant next_start(const Resolution& resolution, Instant from) {
    Instant start = Instant::infinity();
    table_.scan(history::kPrimaryKey,
                {.equal = {pg::to_value(resolution.seconds)}, .at_least = pg::to_value(from), .as_of = &moment_},
                [&](pg::Row& row) {
                  start = row.get(history::kStartsAt);
                  row.discard();
                  return false;
                });
    return start;
  }

  std::optional<Text> queue_;
  std::function<bool(Text)> admits_queue_;
  pg::OpenTable table_{history::table, pg::Access::read};
  pg::Moment moment_;
};

Duration in_whole_minutes(Duration bucket) {
  const int64_t minute = kResolutions.front().width().micros;
  return {(std::min(bucket.micros, kWidestBucket.micros) + minute - 1) / minute * minute};
}

}  // namespace

CAPSTAN_FUNCTION(queue_history) {
  const std::optional<Text> only_queue = queue::optional(call, "queue", queue::check_queue);
  const std::optional<Instant> given_since = call.optional<Instant>("since");
  const std::optional<Instant> given_until = call.optional<Instant>("until");
  const Instant since = given_since.value_or(given_until.value_or(pg::now()) - kDefaultSpan);
  const Instant until = given_until.value_or(Instant::infinity());
  if (until < since) throw Error(sqlstate::kInvalidValue, "until must not be before since");
  const Duration bucket =
      in_whole_minutes(queue::optional(call, "bucket", queue::check_positive).value_or(kResolutions.front().width()));
  Buckets buckets(call, call.defaulted("by_name", true));

  Reader reader(only_queue, access::reaches);
  // The coarsest resolution that fits the bucket, and before that has begun, the coarser ones.
  size_t finest = kResolutions.size() - 1;
  while (bucket.micros % kResolutions.at(finest).width().micros != 0) --finest;
  for (size_t each = kResolutions.size(); each-- > finest;) {
    const Resolution& resolution = kResolutions.at(each);
    const Duration width = std::max(bucket, resolution.width());
    const Instant end = each == finest ? until : std::min(until, reader.complete_from(kResolutions.at(each - 1)));
    reader.read(resolution, start_of_bucket(since, width), end, [&](const pg::Row& row) { buckets.add(row, width); });
  }
  buckets.finish();
}

}  // namespace capstan::monitor
