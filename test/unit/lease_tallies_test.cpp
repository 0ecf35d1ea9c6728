#include "core/hints/lease_tallies.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace capstan {
namespace {

using Xids = std::vector<uint64_t>;

constexpr LeaseScope kScope{1, 2};
constexpr uint64_t kWorker = 9;

constexpr LeaseVersion lease(int64_t id, uint64_t writer = 0, uint64_t deleter = 0) {
  return {id, 1, Instant{100}, kWorker, writer, deleter};
}

class LeaseTalliesTest : public testing::Test {
 protected:
  LeaseTalliesTest() : memory_(size_t{64} * 1024 / sizeof(std::max_align_t)), store_(memory_.data(), flags_, 0) {
    LeaseTallies::format(memory_.data(), memory_.size() * sizeof(std::max_align_t));
    store_.begin(kScope);
  }

  LeaseTallies& store() { return store_; }
  LeaseTallies store_at(int64_t second) { return {memory_.data(), flags_, second}; }
  [[nodiscard]] const TallyFlags& flags() const { return flags_; }
  bool complete(const std::vector<LeaseVersion>& found) { return store_.complete(kScope, found, 60); }

  // Once these transactions have ended, nothing may be left listed.
  int64_t rows_after(const Xids& committed, const Xids& aborted) {
    store_.settle(kScope, committed, aborted);
    const auto counts = store_.read(kScope, kWorker, [](const LeaseVersion& left) { ADD_FAILURE() << left.id; });
    EXPECT_EQ(counts.value().rows, counts.value().worker_rows);
    return counts.value().rows;
  }

 private:
  std::vector<std::max_align_t> memory_;
  TallyFlags flags_;
  LeaseTallies store_;
};

TEST_F(LeaseTalliesTest, AChangeCountsOnceWhetherItIsNotedBeforeOrAfterItWasRead) {
  store().note(kScope, 5, lease(1), lease(2));
  complete({lease(1, 0, 5), lease(2, 5), lease(3, 0, 6), lease(4, 6), lease(5)});
  store().note(kScope, 6, lease(3), lease(4));
  EXPECT_EQ(rows_after({5}, {6}), 3);
}

TEST_F(LeaseTalliesTest, ADeletionAfterTheReadingIsNotLost) {
  store().note(kScope, 5, lease(1), std::nullopt);
  store().note(kScope, 5, std::nullopt, lease(2));
  store().note(kScope, 5, lease(2), std::nullopt);
  complete({lease(1), lease(2, 5)});
  EXPECT_EQ(rows_after({5}, {}), 0);
}

TEST_F(LeaseTalliesTest, UndoingADeletionBringsBackNoRowThatWasNeverCommitted) {
  store().note(kScope, 6, lease(1), std::nullopt);
  store().note(kScope, 8, lease(2), std::nullopt);
  complete({lease(2, 7, 8)});
  EXPECT_EQ(rows_after({}, {6, 7, 8}), 0);
}

TEST_F(LeaseTalliesTest, ATallyThatOutgrowsTheMemoryIsForgotten) {
  complete({});
  for (int64_t id = 0; id < 1000; ++id) store().note(kScope, 5, std::nullopt, lease(id));
  EXPECT_FALSE(store().read(kScope, kWorker, [](const LeaseVersion& /*version*/) {}));
  EXPECT_FALSE(flags().any());
}

TEST_F(LeaseTalliesTest, ATallyIsForgottenWhenItsTimeIsUp) {
  complete({lease(1)});
  EXPECT_TRUE(store_at(59).read(kScope, kWorker, [](const LeaseVersion& /*version*/) {}));
  EXPECT_FALSE(store_at(60).read(kScope, kWorker, [](const LeaseVersion& /*version*/) {}));
  EXPECT_FALSE(flags().any());
}

TEST_F(LeaseTalliesTest, OnlyAnExpiredTallyGivesWayToANewOne) {
  complete({});
  for (int64_t id = 0; id < 400; ++id) store().note(kScope, 5, std::nullopt, lease(id));
  store_at(59).begin({1, 3});
  EXPECT_TRUE(flags().may_have_tally(kScope));
  store_at(60).begin({1, 3});
  EXPECT_FALSE(flags().may_have_tally(kScope));
}

}  // namespace
}  // namespace capstan
