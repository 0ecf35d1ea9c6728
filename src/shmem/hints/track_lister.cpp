#include "shmem/hints/track_lister.hpp"

#include <algorithm>

#include "pg/guard.hpp"

namespace capstan::shmem {
namespace {

constexpr size_t kFirstListing = 8;
constexpr size_t kTracksPerListing = 64;
// Effort is counted in tracks that had to be gone over again. With more than this, a store of its own is cheaper.
constexpr size_t kEffortAllowed = 65536;
constexpr size_t kEffortAllowedPerTrack = 64;
constexpr size_t kEffortOfAnUnfolding = 64;

}  // namespace

TrackLister::TrackLister(PlacedTable& table, const LaneToRead& lane, Stripe stripe, const Reading& reading,
                         const Set<uint64_t>& skipped_partitions)
    : index_(&lane.index),
      id_{table.storage_id(), lane.lane, lane.view},
      owner_(lane.owner),
      stripe_(stripe),
      reading_(&reading),
      skipped_partitions_(&skipped_partitions),
      unfolder_(table, lane.index, id_, stripe, reading) {}

void TrackLister::with_store(FunctionRef<void(HintStore&)> body) {
  if (own_store_) return body(*own_store_);
  with_hints(stripe_, body);
}

void TrackLister::spend(size_t effort) {
  wasted_effort_ += effort;
  if (own_store_ || wasted_effort_ <= kEffortAllowed + kEffortAllowedPerTrack * listed_before_.size()) return;
  own_store_ = std::make_unique<HintStore>();
  bookmark_.reset();
}

void TrackLister::list_more() {
  for (const ListedTrack& track : listed_) listed_before_.insert(track.track);
  spend(std::exchange(repeats_, 0));
  const auto is_skipped = [&](uint64_t partition) {
    const bool skips = skipped_partitions_->contains(partition);
    repeats_ += skips ? 1 : 0;
    return skips;
  };
  ListRequest request{reading_->rules, reading_->horizon};
  if (!skipped_partitions_->empty()) request.is_skipped.emplace(is_skipped);
  // Between two steps a write can move a track to before the bookmark. Whoever counts entries must not miss it.
  request.limit = reading_->uncommitted    ? SIZE_MAX
                  : listed_before_.empty() ? kFirstListing
                                           : kTracksPerListing + listed_before_.size();
  const auto list = [&](HintStore& hints) {
    request.from = bookmark_;
    listed_.clear();
    listing_ = hints.list(id_, request, [&](const ListedTrack& track) { listed_.push_back(track); });
  };
  with_store(list);
  while (!listing_ || release_ended_holders()) {
    pg::check_interrupts();
    // Replay adds entries without covering them.
    if (!own_store_ && pg::in_recovery()) own_store_ = std::make_unique<HintStore>();
    spend(kEffortOfAnUnfolding);
    bookmark_.reset();
    with_store([&](HintStore& hints) {
      hints.start(id_);
      list(hints);
    });
  }
  next_ = 0;
  if (!first_foldings_) first_foldings_ = listing_->foldings;
  has_more_ = !listing_->fold && listed_.size() == request.limit;
  next_due_ = std::min(next_due_, listing_->wake);
  if (!own_store_) {
    if (has_more_) bookmark_ = {listed_.back().rank, listing_->shape};
    return;
  }
  // Its own store forgets what it has listed, and so needs no bookmark.
  const Span all = Span::everything();
  for (const ListedTrack& track : listed_)
    own_store_->publish(id_, track.track, {.since = listing_->since, .examined = {&all, 1}});
}

bool TrackLister::release_ended_holders() {
  bool has_released = false;
  for (const OpenWriter& holder : listing_->holders) {
    if (holder.xid == 0) continue;
    passed_holder_ = true;
    const bool is_own = pg::is_own(holder.xid);
    passed_own_departure_ |= is_own && holder.departed != 0;
    if (is_own ? holder.departed != 0 : pg::is_running(holder.xid)) continue;
    with_store([&](HintStore& hints) { hints.release(id_, holder); });
    has_released = true;
  }
  return has_released;
}

const Rank* TrackLister::peek() {
  for (;;) {
    if (next_ == listed_.size()) {
      if (!has_more_) return listing_->fold ? &listing_->fold_rank : nullptr;
      list_more();
      continue;
    }
    const Track& track = listed_[next_].track;
    if (listed_before_.contains(track)) {
      ++repeats_;
    } else if (is_for(track) && !skipped_partitions_->contains(track.partition)) {
      return &listed_[next_].rank;
    }
    ++next_;
  }
}

std::optional<ListedTrack> TrackLister::pop() {
  if (next_ < listed_.size()) return listed_[next_++];
  const TrackRange& range = listing_->fold->range;
  if (range.is_wide() || !skipped_partitions_->contains(range.first.partition)) unfold();
  start_over();
  return std::nullopt;
}

void TrackLister::unfold() {
  const Unfolder::Outcome outcome = unfolder_.unfold(*listing_, own_store_.get());
  const bool is_progress = outcome.is_unfolded && (!listing_->fold->is_explored() || outcome.tracks == 0);
  if (!is_progress) spend(kEffortOfAnUnfolding + (outcome.is_unfolded ? outcome.tracks : 0));
}

bool TrackLister::is_being_folded() const {
  return own_store_ ? !pg::in_recovery() : listing_ && listing_->foldings != first_foldings_;
}

void TrackLister::return_to_shared_store() {
  own_store_.reset();
  wasted_effort_ = 0;
  start_over();
}

void TrackLister::start_over() {
  listed_.resize(next_);
  bookmark_.reset();
  has_more_ = true;
}

}  // namespace capstan::shmem
