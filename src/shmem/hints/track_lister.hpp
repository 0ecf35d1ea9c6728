// Gives the due tracks of a lane in rank order, each once, and unfolds the folds in its way. Only Cursor uses it.
#pragma once

#include <boost/container/set.hpp>
#include <memory>

#include "shmem/hints/unfolder.hpp"

namespace capstan::shmem {

template <class T>
using Set = boost::container::set<T, std::less<>, pg::Allocator<T>>;

struct LaneToRead {
  const PlaceIndex& index;
  Lane lane;
  // Only its tracks and those of owner zero are read.
  std::optional<uint64_t> owner = {};
  uint64_t view = 0;
};

class TrackLister {
 public:
  // Of a lane that is spread, it gives the tracks of one stripe.
  TrackLister(PlacedTable& table, const LaneToRead& lane, Stripe stripe, const Reading& reading,
              const Set<uint64_t>& skipped_partitions);

  // No later track ranks before this. Null at the end.
  const Rank* peek();
  // After peek. Nothing if that was a fold, which is now unfolded.
  std::optional<ListedTrack> pop();
  // For when that store has learnt more. It forgets what it has listed and not yet given.
  void return_to_shared_store();

  // Whether the lane has been folded for want of memory while this read it.
  [[nodiscard]] bool is_being_folded() const;
  [[nodiscard]] bool is_for(const Track& track) const { return !owner_ || track.owner == 0 || track.owner == *owner_; }

  [[nodiscard]] const PlaceIndex& index() const { return *index_; }
  [[nodiscard]] const LaneId& id() const { return id_; }
  [[nodiscard]] Stripe stripe() const { return stripe_; }
  [[nodiscard]] Instant next_due() const { return next_due_; }
  [[nodiscard]] bool passed_own_departure() const { return passed_own_departure_; }
  [[nodiscard]] bool passed_holder() const { return passed_holder_; }

 private:
  void with_store(FunctionRef<void(HintStore&)> body);
  void list_more();
  bool release_ended_holders();
  void unfold();
  void start_over();
  void spend(size_t effort);

  const PlaceIndex* index_;
  LaneId id_;
  std::optional<uint64_t> owner_;
  Stripe stripe_;
  const Reading* reading_;
  const Set<uint64_t>* skipped_partitions_;
  Unfolder unfolder_;

  // Stands in for the shared store on a standby, and when that folds tracks faster than this can pass them.
  std::unique_ptr<HintStore> own_store_;
  std::optional<Listing> listing_;
  std::optional<Bookmark> bookmark_;
  pg::Vector<ListedTrack, 4> listed_;
  size_t next_ = 0;
  bool has_more_ = true;
  // A track whose rank has changed may be listed again.
  Set<Track> listed_before_;
  size_t repeats_ = 0;
  size_t wasted_effort_ = 0;
  std::optional<uint64_t> first_foldings_;
  Instant next_due_ = Instant::infinity();
  bool passed_own_departure_ = false;
  bool passed_holder_ = false;
};

}  // namespace capstan::shmem
