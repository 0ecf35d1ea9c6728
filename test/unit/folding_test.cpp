// Hints that are far too small for their lane, against a set that stands for the index.
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>
#include <vector>

#include "core/hints/hint_store.hpp"

namespace capstan {
namespace {

constexpr Instant kNow{1000000000000};

class FoldedLane {
 public:
  FoldedLane(Zone zone, TrackRules rules)
      : id_{1, Lane::of(zone, 7)},
        rules_(rules),
        memory_(size_t{256} * 1024 / sizeof(std::max_align_t)),
        store_(memory_.data(), 0) {
    HintStore::format(memory_.data(), memory_.size() * sizeof(std::max_align_t));
    store_.start(id_);
  }

  void add(const Track& track, Instant at) {
    const Position position{at, ++latest_id_};
    index_[track].insert(position);
    store_.note_write(id_, track, {position, position});
  }

  // Takes the first entry of the best track whose hints are exact.
  std::optional<Place> take() {
    for (;;) {
      std::optional<Rank> best;
      const Listing listing = store_
                                  .list(id_, {rules_, kNow},
                                        [&](const ListedTrack& track) {
                                          best = {track.rank.turn, track.track, track.rank.position};
                                        })
                                  .value();
      if (!best && !listing.fold) return std::nullopt;
      if (!best) {
        unfold(listing);
      } else if (read(*best, listing.since)) {
        return Place{id_.lane, best->track, best->position};
      }
    }
  }

  [[nodiscard]] std::optional<Place> best_due() const {
    std::optional<Rank> best;
    for (const auto& [track, positions] : index_) {
      const Rank rank{0, track, *positions.begin()};
      if (rank.position.at <= kNow && (!best || rank < *best)) best = rank;
    }
    return best ? std::optional(Place{id_.lane, best->track, best->position}) : std::nullopt;
  }

  [[nodiscard]] HintStore::Usage usage() const { return store_.usage(); }

 private:
  void unfold(const Listing& listing) {
    const Fold fold = listing.fold.value();
    const size_t limit = rules_.takes_turns ? kTracksPerUnfolding : 1000;
    std::vector<Place> heads;
    auto next = index_.lower_bound(fold.range.first);
    const auto has_more = [&] { return next != index_.end() && next->first <= fold.range.last; };
    for (; has_more() && heads.size() < limit; ++next) heads.push_back({id_.lane, next->first, *next->second.begin()});
    const Track through = has_more() ? heads.back().track : fold.range.last;
    store_.unfold(id_, listing, unfolded(id_.lane.zone, fold, {heads, through, kNow}));
  }

  bool read(const Rank& listed, uint64_t since) {
    std::set<Position>& positions = index_[listed.track];
    const bool is_taken = !positions.empty() && *positions.begin() == listed.position;
    if (is_taken) positions.erase(positions.begin());
    std::vector<Span> kept;
    if (!positions.empty()) kept.push_back({*positions.begin(), *positions.rbegin()});
    if (positions.empty()) index_.erase(listed.track);
    const Span all = Span::everything();
    store_.publish(id_, listed.track,
                   {.since = since,
                    .examined = {&all, 1},
                    .kept = kept,
                    .service = {is_taken && rules_.takes_turns ? 1U : 0U},
                    .rules = rules_});
    return is_taken;
  }

  LaneId id_;
  TrackRules rules_;
  std::vector<std::max_align_t> memory_;
  HintStore store_;
  std::map<Track, std::set<Position>> index_;
  int64_t latest_id_ = 0;
};

TEST(Folding, KeepsTheOrderAndLosesNothingInAnyZone) {
  for (const Zone zone :
       {kByPriority, kByPartition, Zone{kByPartition | kByPriority}, Zone{kByPartition | kByOwner | kByPriority}}) {
    std::mt19937_64 random(zone);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    FoldedLane lane(zone, {});
    const auto add = [&] {
      const auto field = [&](Zone flag, uint64_t values) { return (zone & flag) != 0 ? random() % values : 0; };
      const Track track{mix(field(kByPartition, 3000), 0), field(kByOwner, 2),
                        static_cast<int32_t>(field(kByPriority, zone == kByPriority ? 3000 : 3))};
      lane.add(track, {static_cast<int64_t>(random() % 1200000) * 1000000});
    };
    EXPECT_EQ(lane.take(), std::nullopt);
    for (int i = 0; i < 2000; ++i) add();
    for (std::optional<Place> expected = lane.best_due(); expected; expected = lane.best_due()) {
      ASSERT_EQ(lane.take(), expected);
      if (random() % 4 == 0) add();
    }
    EXPECT_EQ(lane.take(), std::nullopt);
    EXPECT_GT(lane.usage().foldings, 0U);
    EXPECT_EQ(lane.usage().evictions, 0U);
  }
}

TEST(Folding, GivesEachPartitionOneTurnInEachRound) {
  constexpr size_t kPartitions = 8000;
  constexpr int kRounds = 3;
  FoldedLane lane(kByPartition | kByPriority, {.takes_turns = true});
  // One partition after another, so that claim order would drain the first before the second had a turn.
  for (uint64_t job = 0; job < kPartitions * 10; ++job)
    lane.add({.partition = mix(job / 10 + 1, 0)}, {static_cast<int64_t>(job) * 1000000});
  std::map<uint64_t, int> claims;
  for (int round = 1; round <= kRounds; ++round) {
    for (size_t i = 0; i < kPartitions; ++i) ASSERT_LE(++claims[lane.take().value().track.partition], round);
  }
  EXPECT_GT(lane.usage().foldings, 0U);
}

}  // namespace
}  // namespace capstan
