#include "shmem/hints/survey.hpp"

#include <algorithm>
#include <functional>

#include "pg/guard.hpp"

namespace capstan::shmem {
namespace {

// It is only a help, so it gives up if the store folds the same tracks again and again.
constexpr size_t kUnfoldingsInOnePlace = 16;

// Returns where the track stands, if it can be taken from.
std::optional<Precedence> examine(TrackReader& reader, Judge judge) {
  while (const std::optional<Position> position = reader.peek()) {
    pg::Sighting found = reader.pop(nullptr);
    const std::optional<Judgement> judgement =
        found.presence == pg::Presence::present ? std::optional(judge(found)) : std::nullopt;
    found.row.discard();
    if (!judgement) continue;
    reader.publish({.block = judgement->block});
    return judgement->can_be_taken ? std::optional(Precedence{reader.track().priority, *position}) : std::nullopt;
  }
  const std::optional<OpenWriter> writer = reader.sole_writer();
  reader.publish({.hold = writer ? std::optional(Hold{*writer, reader.next_due(), true}) : std::nullopt});
  return std::nullopt;
}

}  // namespace

void survey(PlacedTable& table, const TrackLister& lane, const Reading& reading, Judge judge) {
  Unfolder unfolder(table, lane.index(), lane.id(), lane.stripe(), reading);
  SurveyRequest request{TrackRange::of_lane(lane.id().lane.zone).first, reading.horizon, {INT32_MIN, Position::last()}};
  // A heap, worst first.
  pg::Vector<Precedence> best;
  for (size_t stalls = 0; stalls < kUnfoldingsInOnePlace;) {
    pg::check_interrupts();
    pg::Vector<Track, 64> tracks;
    std::optional<Listing> listing;
    with_hints(lane.stripe(), [&](HintStore& hints) {
      listing = hints.survey(lane.id(), request, [&](const ListedTrack& listed) { tracks.push_back(listed.track); });
    });
    for (const Track& track : tracks) {
      TrackReader reader(table, lane.index(), lane.id(), track, reading);
      if (!lane.is_for(track) || !reader.use_shared_hints(IfUnknown::go_without)) continue;
      const std::optional<Precedence> found = examine(reader, judge);
      if (!found) continue;
      best.push_back(*found);
      std::ranges::push_heap(best, std::less{});
      if (best.size() <= reading.expected) continue;
      std::ranges::pop_heap(best, std::less{});
      request.bound = std::min(request.bound, best.back());
      best.pop_back();
    }
    if (!listing || !listing->resume_at) return;
    if (listing->fold && tracks.empty()) unfolder.unfold(*listing);
    stalls = std::exchange(request.from, *listing->resume_at) == *listing->resume_at ? stalls + 1 : 0;
  }
}

}  // namespace capstan::shmem
