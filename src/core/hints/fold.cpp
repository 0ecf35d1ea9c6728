#include "core/hints/fold.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace capstan {
namespace {

constexpr size_t kTracksPerNewFold = 256;

// By index into the heads.
std::vector<bool> choose_best_due(const FoldContents& contents) {
  const std::span<const Place> heads = contents.heads;
  std::vector<bool> is_chosen(heads.size(), heads.size() <= kTracksPerUnfolding);
  std::vector<size_t> due;
  for (size_t i = 0; i < heads.size(); ++i) {
    if (heads[i].position.at <= contents.horizon) due.push_back(i);
  }
  if (due.size() > kTracksPerUnfolding) {
    const auto rank = [&](size_t i) { return Precedence{heads[i].track.priority, heads[i].position}; };
    std::ranges::nth_element(due, due.begin() + kTracksPerUnfolding, std::less{}, rank);
    due.resize(kTracksPerUnfolding);
  }
  for (const size_t i : due) is_chosen[i] = true;
  return is_chosen;
}

class Pieces {
 public:
  explicit Pieces(Zone zone) : zone_(zone) {}

  void add_to_run(const Place& head) {
    const Fold track = Fold::of_track(head.track, head.position);
    if (std::exchange(is_in_run_, true)) {
      pieces_.back().extend(zone_, track);
    } else {
      pieces_.push_back(track);
    }
  }
  void end_run() { is_in_run_ = false; }
  void end_full_run() { is_in_run_ = is_in_run_ && pieces_.back().tracks < kTracksPerNewFold; }
  void add(const Fold& fold) { pieces_.push_back(fold); }
  std::vector<Fold> finish() { return std::move(pieces_); }

 private:
  Zone zone_;
  std::vector<Fold> pieces_;
  bool is_in_run_ = false;
};

void add_unread_rest(Zone zone, const Fold& fold, const FoldContents& contents, Pieces& pieces) {
  const Track end_of_partition =
      std::min(fold.range.last, TrackRange::of_partition(zone, contents.through.partition).last);
  const auto left = static_cast<uint32_t>(fold.tracks - std::min<size_t>(fold.tracks - 1, contents.heads.size()));
  const bool has_further_partitions = end_of_partition != fold.range.last;
  if (contents.through != end_of_partition)
    pieces.add(
        fold.narrowed({track_after(zone, contents.through), end_of_partition}, has_further_partitions ? 1 : left));
  if (has_further_partitions) pieces.add(fold.narrowed({track_after(zone, end_of_partition), fold.range.last}, left));
}

}  // namespace

Fold Fold::of_lane(Zone zone) {
  const TrackRange all = TrackRange::of_lane(zone);
  return {.range = all, .best = {all.first.priority}};
}

Fold Fold::narrowed(const TrackRange& part, uint32_t its_tracks) const {
  const Precedence bound{part.differs_only_in_priority() ? part.first.priority : INT32_MAX, earliest};
  return {part, earliest, std::max(best, bound), its_tracks};
}

void Fold::extend(Zone zone, const Fold& next) {
  range.last = next.range.last;
  if (range.is_wide()) range = range.whole_partitions(zone);
  earliest = std::min(earliest, next.earliest);
  best = std::min(best, next.best);
  tracks = static_cast<uint32_t>(std::min<uint64_t>(uint64_t{tracks} + next.tracks, INT32_MAX));
}

std::vector<Fold> unfolded(Zone zone, const Fold& fold, const FoldContents& contents) {
  const std::span<const Place> heads = contents.heads;
  const std::vector<bool> is_chosen = choose_best_due(contents);
  const bool is_finished = contents.through == fold.range.last;
  Pieces pieces(zone);
  for (size_t begin = 0, end = 0; begin < heads.size(); begin = end) {
    const uint64_t partition = heads[begin].track.partition;
    bool is_divided = !is_finished && partition == contents.through.partition;
    for (; end < heads.size() && heads[end].track.partition == partition; ++end)
      is_divided = is_divided || is_chosen[end];
    is_divided = is_divided || end - begin > kTracksPerNewFold;

    if (is_divided) pieces.end_run();
    for (size_t i = begin; i < end; ++i) {
      if (is_chosen[i]) pieces.end_run();
      pieces.add_to_run(heads[i]);
      if (is_chosen[i]) pieces.end_run();
      if (is_divided) pieces.end_full_run();
    }
    if (is_divided) pieces.end_run();
    pieces.end_full_run();
  }
  if (!is_finished) add_unread_rest(zone, fold, contents, pieces);
  return pieces.finish();
}

}  // namespace capstan
