#include "core/hints/hint_store.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>
#include <vector>

namespace capstan {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr LaneId kLane{1, Lane::of(1 | kByPartition | kByPriority, 7)};
constexpr Instant kNow{100000000};

// A second apart, so that none is near another.
constexpr Position at(int64_t second) { return {Instant{second * 1000000}, 0}; }
constexpr Span point(int64_t second) { return {at(second), at(second)}; }

class HintStoreTest : public testing::Test {
 protected:
  HintStoreTest() : memory_(size_t{256} * 1024 / sizeof(std::max_align_t)), store_(memory_.data(), 0) {
    HintStore::format(memory_.data(), memory_.size() * sizeof(std::max_align_t));
    start(kLane);
  }

  HintStore& store() { return store_; }
  HintStore store_at(int64_t second) { return {memory_.data(), second}; }
  // As an empty lane.
  void start(const LaneId& lane) {
    store_.start(lane);
    store_.unfold(lane, store_.list(lane, {{}, kNow}, [](const ListedTrack& /*track*/) {}).value_or(Listing{}), {});
  }

  std::vector<Span> spans(const Track& track = {}) {
    std::vector<Span> copied;
    store_.copy_spans(kLane, track, [&](const Span& span) { copied.push_back(span); });
    return copied;
  }

  uint64_t begin_reading(const Track& track = {}) {
    return store_.copy_spans(kLane, track, [](const Span& /*span*/) {}).value_or(0);
  }

  void publish_all_gone(uint64_t since) {
    const Span all = Span::everything();
    store_.publish(kLane, {}, {.since = since, .examined = {&all, 1}});
  }

  void block(const Track& track, uint64_t since) {
    store_.publish(kLane, track, {.since = since, .block = Block{Instant::infinity()}});
  }

  std::vector<uint64_t> due_partitions(Instant horizon = kNow, TrackRules rules = {}) {
    std::vector<uint64_t> partitions;
    store_.list(kLane, {rules, horizon, 100},
                [&](const ListedTrack& track) { partitions.push_back(track.track.partition); });
    return partitions;
  }

 private:
  std::vector<std::max_align_t> memory_;
  HintStore store_;
};

TEST_F(HintStoreTest, AWriteDuringAReadOutlivesItsFindings) {
  store().note_write(kLane, {}, point(1));
  const uint64_t since = begin_reading();
  store().note_write(kLane, {}, point(2));
  publish_all_gone(since);
  EXPECT_THAT(spans(), ElementsAre(point(2)));
}

TEST_F(HintStoreTest, AReaderThatTheLogHasOvertakenChangesNothing) {
  const uint64_t since = begin_reading();
  store().note_write(kLane, {}, point(1));
  for (int i = 0; i < 1000; ++i) store().note_write({2, kLane.lane}, {}, point(i));
  publish_all_gone(since);
  EXPECT_THAT(spans(), ElementsAre(point(1)));
}

TEST_F(HintStoreTest, TracksAreListedByPriorityThenTimeOnceDue) {
  store().note_write(kLane, {.partition = 1}, point(2));
  store().note_write(kLane, {.partition = 2}, point(1));
  store().note_write(kLane, {.partition = 3, .priority = 5}, point(3));
  EXPECT_THAT(due_partitions(), ElementsAre(3, 2, 1));
  EXPECT_THAT(due_partitions(at(1).at), ElementsAre(2));
}

TEST_F(HintStoreTest, ABlockLastsUntilThePartitionOrThePolicyChanges) {
  const Track track{.partition = 1};
  store().note_write(kLane, track, point(1));
  block(track, begin_reading(track));
  EXPECT_THAT(due_partitions(), IsEmpty());
  store().note_change(kLane.storage, kLane.lane.subject, 1);
  EXPECT_THAT(due_partitions(), ElementsAre(1));
  block(track, begin_reading(track));
  EXPECT_THAT(due_partitions(kNow, {.fingerprint = 9}), ElementsAre(1));
}

TEST_F(HintStoreTest, AChangeDuringAReadCancelsItsBlock) {
  const Track track{.partition = 1};
  store().note_write(kLane, track, point(1));
  const uint64_t since = begin_reading(track);
  store().note_change(kLane.storage, kLane.lane.subject, 1);
  block(track, since);
  EXPECT_THAT(due_partitions(), ElementsAre(1));
}

TEST_F(HintStoreTest, ACommittedDepartureDropsOnlySpansThatNobodyHasWrittenTo) {
  const std::vector<Span> taken = {{at(1), at(3), {5, 1}}, {at(7), at(9), {5, 1}}};
  store().publish(kLane, {}, {.since = begin_reading(), .kept = taken});
  store().note_write(kLane, {}, point(8));
  store().confirm_departure(kLane, {}, 5);
  EXPECT_THAT(spans(), ElementsAre(Span{at(7), at(9)}));
}

TEST_F(HintStoreTest, TheLeastRecentlyReadLaneMakesRoom) {
  for (uint64_t storage = 2; storage < 5000; ++storage) start({storage, kLane.lane});
  EXPECT_FALSE(store().is_known(kLane));
  EXPECT_TRUE(store().is_known({4999, kLane.lane}));
}

TEST_F(HintStoreTest, ALaneThatOutgrowsTheMemoryIsFolded) {
  for (uint64_t partition = 1; partition < 5000; ++partition)
    store().note_write(kLane, {.partition = partition}, point(1));
  EXPECT_GT(store().usage().foldings, 0U);
  EXPECT_EQ(store().usage().evictions, 0U);
  EXPECT_EQ(store().earliest(kLane, {.partition = 2500}), at(1).at);
}

TEST_F(HintStoreTest, AHoldLastsUntilAWriteOrItsRelease) {
  const OpenWriter writer{5};
  for (const uint64_t partition : {1, 2}) {
    const Track track{.partition = partition};
    store().note_write(kLane, track, point(1));
    store().publish(kLane, track,
                    {.since = begin_reading(track), .hold = Hold{writer, Instant::infinity(), partition == 1}});
  }
  EXPECT_THAT(due_partitions(), IsEmpty());
  store().note_write(kLane, {.partition = 2}, point(2));
  EXPECT_THAT(due_partitions(), ElementsAre(2));
  store().release(kLane, writer);
  EXPECT_THAT(due_partitions(), ElementsAre(1, 2));
}

TEST_F(HintStoreTest, ALargeLaneTakesMemoryOnlyFromIdleLanes) {
  constexpr LaneId kIdle{2, kLane.lane};
  constexpr LaneId kBusy{3, kLane.lane};
  start(kIdle);
  start(kBusy);
  HintStore later = store_at(100);
  EXPECT_TRUE(later.is_known(kBusy));
  EXPECT_TRUE(later.is_known(kLane));
  EXPECT_EQ(later.usage().seconds_since_shortage, std::nullopt);
  for (uint64_t partition = 1; partition < 5000; ++partition)
    later.note_write(kLane, {.partition = partition}, point(1));
  EXPECT_TRUE(later.is_known(kBusy));
  EXPECT_FALSE(later.is_known(kIdle));
  EXPECT_EQ(store_at(107).usage().seconds_since_shortage, 7);
}

TEST_F(HintStoreTest, AReservationKeepsOthersOffItsStretchUntilItEndsOrExpires) {
  const Instant later = kNow + Duration::seconds(1);
  const auto reserve = [&](size_t owner, int64_t first, int64_t last, Instant now = kNow, Track track = {}) {
    return store().reserve({kLane, track, {at(first), at(last)}, owner, now + Duration::milliseconds(1)}, now);
  };
  EXPECT_EQ(reserve(1, 10, 20), std::nullopt);
  EXPECT_EQ(reserve(2, 20, 30), (Span{at(10), at(20)}));
  EXPECT_EQ(reserve(2, 21, 30), std::nullopt);
  EXPECT_EQ(reserve(3, 10, 20, kNow, {.priority = 1}), std::nullopt);

  store().end_reservations(1);
  EXPECT_EQ(reserve(3, 10, 30), (Span{at(21), at(30)}));
  EXPECT_EQ(reserve(3, 10, 30, later), std::nullopt);
}

TEST(Spans, CoverWhateverWasCoveredAndNotUncoveredWithinTheirLimit) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const size_t limit : {1, 3, 100}) {
    std::vector<Span> spans;
    std::set<int64_t> covered;
    for (int step = 0; step < 5000; ++step) {
      const auto first = static_cast<int64_t>(random() % 40);
      const auto last = first + static_cast<int64_t>(random() % 4);
      const bool covers = random() % 2 == 0;
      if (covers) {
        cover(spans, {at(first), at(last)}, Join::near, limit);
        ASSERT_LE(spans.size(), limit);
        for (int64_t second = first; second <= last; ++second) covered.insert(second);
      } else {
        uncover(spans, at(first), at(last));
        covered.erase(covered.lower_bound(first), covered.upper_bound(last));
      }
      for (size_t i = 1; i < spans.size(); ++i) ASSERT_LT(spans[i - 1].last, spans[i].first);
      for (int64_t second = 0; second < 44; ++second) {
        const bool in_span = std::ranges::any_of(
            spans, [&](const Span& span) { return span.first <= at(second) && at(second) <= span.last; });
        const bool may_cover_more = limit < 100;
        ASSERT_TRUE(in_span == covered.contains(second) || (in_span && may_cover_more)) << step;
      }
    }
  }
}

}  // namespace
}  // namespace capstan
