// Reads the live entries of one or more lanes in rank order: by turn, priority, then position.
// Its cost does not grow with the dead entries that an old snapshot keeps, nor with those that are not yet due.
//
//   Cursor due(table, {.horizon = now});
//   due.add_lane(kTimerIndex, lane);
//   while (pg::Sighting* found = due.next()) if (table.try_remove(found->row)) due.took();
#pragma once

#include <boost/container/map.hpp>
#include <memory>

#include "shmem/hints/survey.hpp"

namespace capstan::shmem {

class Cursor : Pinned {
 public:
  Cursor(PlacedTable& table, const Reading& reading);
  ~Cursor();

  // Add everything before the first next().
  void add_lane(const LaneToRead& lane);
  void add_lane(const PlaceIndex& index, const Lane& lane) { add_lane({index, lane}); }
  void add_track(const PlaceIndex& index, const Lane& lane, const Track& track);
  // For a zone of very many short lanes with no tracks: a lane gets hints only once it has proved costly.
  void add_short_lane(const PlaceIndex& index, const Lane& lane);

  // Lets it survey a lane of partitions that is short of memory. The judge must outlast the cursor.
  void allow_survey(Judge judge) { judge_.emplace(judge); }

  // Valid until the next call. The row is in the current memory context, which must outlast the cursor.
  pg::Sighting* next();

  // These are about the entry that next() last returned.
  [[nodiscard]] const Rank& rank() const { return rank_; }
  // This transaction has deleted it, or changed its place.
  void took();
  // If partitions take turns, counts a claim, and sends its partition to the back once it has had `weight` of them.
  // Others learn of that only if `for_real`.
  void count_claim(uint32_t weight, bool for_real);
  // Reads no more of its track. With an instant, nor does anyone else before that, unless the partition changes.
  void skip_track(std::optional<Instant> blocked_until = std::nullopt);
  // The same for what ranks before the floor only: others come to the track no sooner than to an entry that ranks
  // there.
  void skip_track_below(Precedence floor, Instant blocked_until);
  // The same for every track of its partition that has not been begun.
  void skip_partition(std::optional<Instant> blocked_until);

  // Once next() has run out: no entry beyond the horizon is due before this, though none need be then.
  [[nodiscard]] Instant next_due() const;
  // Whether it has left out an entry that this transaction removed, and that a rollback would bring back.
  [[nodiscard]] bool passed_own_departure() const;
  // Whether what it has passed depends on an open transaction, this one included.
  [[nodiscard]] bool passed_open_writer() const;
  // Whether it has left a stretch to another reader, which may not take all of it after all.
  [[nodiscard]] bool passed_reservation() const { return passed_reservation_; }

  // Whether the lane has shared hints, and giving it some. Not for a lane that is spread.
  static bool is_known(PlacedTable& table, const Lane& lane, uint64_t view = 0);
  static void make_known(PlacedTable& table, const Lane& lane);

 private:
  struct OpenTrack {
    Rank rank;
    std::unique_ptr<TrackReader> reader;
    // The claims that its partition had had in its turn when it was listed, and those that the track has had since.
    uint32_t served = 0;
    // What ranks before this will be refused, and comes up no sooner than an entry that ranks here.
    Precedence floor = {};
    Service service = {};
    bool is_short_lane = false;
  };

  struct Turn {
    uint64_t number;
    uint32_t served;
  };

  bool is_beyond_horizon(const Lane& lane, const Track& track);
  std::unique_ptr<TrackReader> open(const PlaceIndex& index, const LaneId& id, const Track& track,
                                    IfUnknown if_unknown);
  bool try_survey(TrackLister& lister);
  bool open_better_track();
  void enqueue(OpenTrack track);
  bool try_reserve();
  void close_all();
  void close_finished(OpenTrack& track);
  void close(OpenTrack& track, Verdict verdict = {});

  PlacedTable& table_;
  Reading reading_;
  std::optional<pg::Moment> start_;
  Set<uint64_t> skipped_partitions_;
  pg::Vector<TrackLister, 4> listers_;
  // A heap, best first.
  pg::Vector<OpenTrack, 4> open_;
  OpenTrack current_;
  // Turns taken during this read, which come after all that were taken before it.
  boost::container::map<uint64_t, Turn, std::less<>, pg::Allocator<std::pair<const uint64_t, Turn>>> turns_;
  uint64_t latest_turn_ = UINT64_MAX / 2;
  std::optional<Judge> judge_;
  size_t opened_ = 0;
  size_t taken_ = 0;
  size_t tracks_with_sole_writer_ = 0;
  Rank rank_;
  pg::Sighting sighting_;
  bool passed_own_departure_ = false;
  bool passed_open_writer_ = false;
  bool passed_reservation_ = false;
  Instant next_due_ = Instant::infinity();
};

}  // namespace capstan::shmem
