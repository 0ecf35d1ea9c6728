#include "shmem/hints/unfolder.hpp"

#include <algorithm>
#include <vector>

namespace capstan::shmem {
namespace {

constexpr size_t kTracksReadPerUnfolding = 4096;
constexpr size_t kSmallestChunk = 4;
constexpr size_t kLargestChunkOfHeads = 256;
// An unfolding that others' writes overtook is tried again with half as many tracks, up to this many times over.
constexpr size_t kMostHalvings = 8;

}  // namespace

// Short tracks are read leaf by leaf, and a long one is left by a descent. Returns the last track looked at.
Track Unfolder::read_heads(const Fold& fold, pg::Vector<Place>& heads) {
  const bool is_in_rank_order =
      fold.range.differs_only_in_priority() || (reading_->rules.takes_turns && fold.range.is_wide());
  const size_t limit = kTracksReadPerUnfolding >> std::min(failures_, kMostHalvings);
  const PlaceKey end = PlaceKey::after(id_.lane, fold.range.last);
  PlaceKey from = Place{id_.lane, fold.range.first, fold.earliest}.encode();
  std::optional<Track> latest;
  size_t tracks = 0;
  size_t due = 0;
  for (size_t chunk_size = kSmallestChunk;;) {
    pg::Vector<pg::PlacedTid, 8> chunk;
    const bool reached_end = table_->read_places(index_->index, from, end, chunk_size, chunk);
    for (const pg::PlacedTid& entry : chunk) {
      const Place& place = entry.place;
      if (place.track == latest || place.position < fold.earliest) continue;
      if (tracks == limit || (is_in_rank_order && due == kTracksPerUnfolding)) return *latest;
      latest = place.track;
      ++tracks;
      if (stripe_of(id_, place.track) != stripe_) continue;
      heads.push_back(place);
      if (place.position.at <= reading_->horizon) ++due;
    }
    if (reached_end) return fold.range.last;
    const Track& last = chunk.back().place.track;
    from = last == latest ? PlaceKey::after(id_.lane, last) : Place{id_.lane, last, fold.earliest}.encode();
    const bool are_short = chunk.front().place.track != last;
    chunk_size = are_short ? std::min(4 * chunk_size, kLargestChunkOfHeads) : kSmallestChunk;
  }
}

Unfolder::Outcome Unfolder::unfold(const Listing& listing, HintStore* own_store) {
  const pg::Scratch scratch;
  pg::Vector<Place> heads;
  const Track through = read_heads(*listing.fold, heads);
  const std::vector<Fold> pieces =
      unfolded(id_.lane.zone, *listing.fold, {{heads.data(), heads.size()}, through, reading_->horizon});
  bool is_unfolded = false;
  const auto replace = [&](HintStore& hints) { is_unfolded = hints.unfold(id_, listing, pieces); };
  if (own_store != nullptr) {
    replace(*own_store);
  } else {
    with_hints(stripe_, replace);
  }
  failures_ = is_unfolded ? failures_ / 2 : failures_ + 1;
  return {is_unfolded, heads.size()};
}

}  // namespace capstan::shmem
