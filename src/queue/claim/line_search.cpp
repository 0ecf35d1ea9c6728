#include "queue/claim/line_search.hpp"

#include <algorithm>

namespace capstan::queue {
namespace {

constexpr auto kWorse = [](const Entry& left, const Entry& right) {
  return precedence_of(right) < precedence_of(left);
};

}  // namespace

bool is_head_further_on(const Refusal& refusal, const Entry& follower, const shmem::PlaceIndex& index, Instant now) {
  const std::optional<Place> head = refusal.blocker == nullptr ? std::nullopt : refusal.blocker->get(index.column);
  const Place place = *follower.get(index.column);
  return head && head->lane == place.lane && head->track == place.track && is_claimable(*refusal.blocker, now);
}

bool LineSearch::is_needed(Entries& entries, const Scope& scope, uint64_t partition) {
  return std::ranges::any_of(scope.versions, [&](uint64_t version) {
    const Lane lane = lane_by_line(scope.claimant.kind, scope.queue_group, partition, version);
    pg::Vector<pg::PlacedTid, 8> first;
    entries.table().read_places(kByOrderKey.index, PlaceKey::before(lane), PlaceKey::after(lane), 1, first);
    return !first.empty();
  });
}

LineSearch::LineSearch(Entries& entries, const Scope& scope, Gate& gate, uint64_t partition)
    : scope_(scope),
      gate_(gate),
      cursor_(entries.table(), {.horizon = gate.now(), .rules = {scope.rules().fingerprint}}) {
  for (const uint64_t version : scope.versions)
    cursor_.add_lane(
        {kByOrderKey, lane_by_line(scope.claimant.kind, scope.queue_group, partition, version), scope.app});
  cursor_.allow_survey(judge_);
  if (partition != 0) consider_own_line(partition);
}

shmem::Judgement LineSearch::LineJudge::operator()(const pg::Sighting& found) const {
  const Entry row(found.row);
  if (!is_claimable(row, gate.now())) return {};
  const std::optional<Refusal> refusal = gate.order_refusal(row, Recency::fresh);
  if (!refusal) return {.can_be_taken = true};
  if (!refusal->is_lasting || is_head_further_on(*refusal, row, kByOrderKey, gate.now())) return {};
  return {.block = Block{refusal->until}};
}

// The partition's entries without an order key are in no lane by line.
void LineSearch::consider_own_line(uint64_t partition) {
  std::optional<Refusal> behind = gate_.refusal_in_line(partition, Recency::fresh);
  if (!behind) return;
  const Entry* head = behind->blocker;
  behind->is_lasting &= head != nullptr && !head->has(entry::kOrderKey);
  note(*behind);
  if (head != nullptr && !head->has(entry::kOrderKey) && state_of(*head) == State::pending && behind->blocker_is_free &&
      scope_.includes(*head) && is_claimable(*head, gate_.now()))
    add_head(*head);
}

void LineSearch::note(const Refusal& refusal) {
  next_change_ = std::min(next_change_, refusal.until);
  is_lasting_ &= refusal.is_lasting;
}

void LineSearch::add_head(const Entry& head) {
  heads_.push_back(head);
  std::ranges::push_heap(heads_, kWorse);
}

void LineSearch::consider(const pg::Sighting& found) {
  Entry row(found.row);
  if (!found.in_snapshot || !is_claimable(row, gate_.now())) {
    is_lasting_ = false;
    return row.discard();
  }
  const std::optional<Refusal> refusal = gate_.order_refusal(row, Recency::fresh);
  if (!refusal) {
    add_head(row);
    return cursor_.skip_track();
  }
  note(*refusal);
  if (is_head_further_on(*refusal, row, kByOrderKey, gate_.now())) {
    if (refusal->blocker_is_free) add_head(*refusal->blocker);
    is_lasting_ &= refusal->blocker_is_free;
    cursor_.skip_track();
  } else {
    cursor_.skip_track(refusal->is_lasting ? std::optional(refusal->until) : std::nullopt);
  }
  row.discard();
}

const Entry* LineSearch::peek() {
  while (reached_ && (heads_.empty() || *reached_ < precedence_of(heads_.front()))) {
    const pg::Sighting* found = cursor_.next();
    reached_.reset();
    if (found == nullptr) break;
    reached_ = {cursor_.rank().track.priority, cursor_.rank().position};
    consider(*found);
  }
  return heads_.empty() ? nullptr : &heads_.front();
}

Entry LineSearch::pop() {
  std::ranges::pop_heap(heads_, kWorse);
  const Entry head = heads_.back();
  heads_.pop_back();
  is_lasting_ = false;
  return head;
}

}  // namespace capstan::queue
