#include "queue/store/places.hpp"

#include "pg/value/text.hpp"
#include "queue/store/kind.hpp"

namespace capstan::queue {
namespace {

// By Kind, then by PendingOrder.
constexpr std::array kPendingZones = {
    std::array{zone::kUnkeyedJobs, zone::kKeyedJobs, zone::kJobsByPartition},
    std::array{zone::kUnkeyedWorkflows, zone::kKeyedWorkflows, zone::kWorkflowsByPartition},
};
static_assert(kPendingZones.size() == kAllKinds.size());

constexpr Zone pending_zone(PendingOrder order, Kind kind) {
  return kPendingZones[static_cast<size_t>(kind)][static_cast<size_t>(order)];
}

Instant stage_of(const Entry& row) {
  if (state_of(row) == State::processing) return kStageLeased;
  return row.has(entry::kClaimedAt) || row.has(entry::kHoldsLine) ? kStageStarted : kStageFresh;
}

bool holds_key(const Entry& row) {
  // A job stays in its key's lane, though it no longer counts, so that the next burst can supersede it.
  const bool is_spent_debounce =
      row.has(entry::kDebounceUntil) && row.has(entry::kClaimedAt) && kind_of(row) != Kind::job;
  return is_live(row) && row.has(entry::kDedupKey) && !row.has(entry::kKeyReleased) && !is_spent_debounce;
}

Instant end_of_retention(const Entry& row, Nullable<Duration> retention) {
  if (policy_of(row).has_own_record) return Instant::infinity();
  return *row.get(entry::kFinishedAt) + row.get(retention).value_or(Duration::forever());
}

void place_pending(Entry& row, QueueGroup queue_group, uint64_t line) {
  const Kind kind = kind_of(row);
  const uint64_t version = hash_of(row.get(entry::kAppVersion));
  const Position position{is_waiting(row) ? Instant::infinity() : row.get(entry::kRunAt), row.get(entry::kId)};
  Track track{.owner = hash_of(row.get(entry::kApp)), .priority = row.get(entry::kPriority)};
  row.set(entry::kPlace,
          Place{pending_lane(line == 0 ? PendingOrder::unkeyed : PendingOrder::keyed, kind, queue_group, version),
                track, position});
  if (line != 0) {
    const bool has_order_key = row.has(entry::kOrderKey);
    track.partition = has_order_key ? hash_of(row.get(entry::kPartitionKey)) : line;
    if (has_order_key) {
      row.set(entry::kLinePlace, Place{lane_by_line(kind, queue_group, track.partition, version),
                                       {line, track.owner, track.priority},
                                       position});
    }
    row.set(entry::kPartitionPlace,
            Place{pending_lane(PendingOrder::by_partition, kind, queue_group, version), track, position});
  }
  if (const auto lapsed_at = row.get(entry::kLapsedAt))
    row.set(entry::kLapsePlace, Place{lapse_lane(queue_group), {}, {*lapsed_at, position.id}});
}

void place_in_line(Entry& row, QueueGroup queue_group, uint64_t line) {
  Position position{stage_of(row), row.get(entry::kId)};
  if (position.at == kStageLeased && row.has(entry::kOrderKey)) {
    row.set(entry::kLinePlace, Place{leased_in_line_lane(queue_group, line), {}, position});
    line = hash_of(row.get(entry::kPartitionKey));
    position.at = kStageLeasedInOtherLine;
  }
  if (line != 0) row.set(entry::kTurnPlace, Place{line_lane(queue_group, line), {}, position});
}

}  // namespace

QueueGroup queue_group_of(Text queue, Text group) {
  return QueueGroup{group.empty() ? pg::hash_name(queue) : mix(pg::hash_name(queue), pg::hash_name(group))};
}

QueueGroup queue_group_of(const Entry& row) {
  return queue_group_of(row.get(entry::kQueue), row.get(entry::kConsumerGroup));
}

QueueGroup queue_group_of(const Place& place) {
  return QueueGroup{place.lane == kLeaseLane ? place.track.owner : place.lane.subject};
}

uint64_t hash_of(std::optional<Text> name) { return name ? pg::hash_name(*name) : 0; }

const shmem::PlaceIndex& index_of(PendingOrder order) {
  return order == PendingOrder::by_partition ? kByPartitionPlace : kByPlace;
}

Lane pending_lane(PendingOrder order, Kind kind, QueueGroup queue_group, uint64_t version) {
  return policy_of(kind).is_versioned ? Lane::of(pending_zone(order, kind), word_of(queue_group), version)
                                      : all_pending_lanes(order, kind, queue_group);
}

Lane all_pending_lanes(PendingOrder order, Kind kind, QueueGroup queue_group) {
  return section_of(pending_zone(order, kind), queue_group);
}

Lane lane_by_line(Kind kind, QueueGroup queue_group, uint64_t partition, uint64_t version) {
  return Lane::of(policy_of(kind).is_versioned ? zone::kWorkflowsByLine : zone::kJobsByLine,
                  subject_within(word_of(queue_group), partition), mix(mix(word_of(queue_group), version), partition));
}

uint64_t line_of(const Entry& row) {
  return hash_of(row.get(row.has(entry::kOrderKey) ? entry::kOrderKey : entry::kPartitionKey));
}

Blockable blockable_by(const Entry& row) {
  const std::optional<Place> in_line = row.get(entry::kTurnPlace);
  const std::optional<Place> by_line = row.get(entry::kLinePlace);
  if (!in_line && !by_line) return {};
  const uint64_t subject = word_of(queue_group_of(*row.get(entry::kPlace)));
  // The keys of a pending entry may have been changed since its places were assigned.
  if (const std::optional<Place> pending = row.get(entry::kPartitionPlace)) {
    if (!by_line) return {{subject, pending->track.partition}};
    return {{by_line->lane.subject, by_line->track.partition}, {subject, pending->track.partition}};
  }
  if (in_line && !row.has(entry::kOrderKey)) return {{subject, in_line->lane.subject}};
  const uint64_t partition = hash_of(row.get(entry::kPartitionKey));
  return {{subject_within(subject, partition), line_of(row)}, {subject, partition}};
}

Lane key_lanes(Text queue) { return Lane::of(zone::kDedupKeys, pg::hash_name(queue)); }

Lane key_lane(Text queue, Kind kind, Text dedup_key) {
  const Lane all = key_lanes(queue);
  return Lane::of(all.zone, all.subject, mix(static_cast<uint64_t>(kind), pg::hash_name(dedup_key)));
}

Lane batch_lane(Text batch) { return Lane::of(zone::kBatchMembers, pg::hash_name(batch)); }

void assign_places(Entry& row) {
  const Instant key_revision = row.get(entry::kKeyPlace).value_or(Place{}).position.at;
  for (const shmem::PlaceIndex& index : kEntryIndexes) row.set(index.column, std::nullopt);
  const JobId id = row.get(entry::kId);
  const QueueGroup queue_group = queue_group_of(row);
  const bool is_in_line = (is_live(row) && !is_waiting(row)) || row.has(entry::kHoldsLine);
  const uint64_t line = is_in_line ? line_of(row) : 0;

  const Instant timer = [&] {
    switch (state_of(row)) {
      case State::pending:
        place_pending(row, queue_group, line);
        return expiry_of(row);
      case State::processing:
        row.set(entry::kPlace, Place{kLeaseLane, track_of(queue_group), {deadline_of(row), id}});
        return expiry_of(row);
      case State::dead:
        row.set(entry::kPlace, Place{dead_lane(queue_group), {}, {*row.get(entry::kFinishedAt), id}});
        return end_of_retention(row, entry::kDeadRetention);
      case State::done:
        row.set(entry::kPlace, Place{done_lane(queue_group), {}, {*row.get(entry::kFinishedAt), id}});
        return end_of_retention(row, entry::kDoneRetention);
    }
    throw_unknown("state");
  }();
  if (line != 0) place_in_line(row, queue_group, line);
  if (timer != Instant::infinity()) {
    row.set(entry::kTimerPlace, Place{kTimerLane, track_of(queue_group), {timer, id}});
  }
  const std::optional<Text> batch = row.get(entry::kBatch);
  row.set(entry::kBatchPlace, batch ? std::optional(Place{batch_lane(*batch), {}, {{}, id}}) : std::nullopt);
  if (holds_key(row)) {
    row.set(entry::kKeyPlace,
            Place{key_lane(row.get(entry::kQueue), kind_of(row), *row.get(entry::kDedupKey)), {}, {key_revision, id}});
  }
}

}  // namespace capstan::queue
