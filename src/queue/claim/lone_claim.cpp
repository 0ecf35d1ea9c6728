#include "queue/claim/lone_claim.hpp"

#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "queue/lease/transitions.hpp"

namespace capstan::queue {
namespace {

bool has_rules_to_apply(const Settings& settings, Instant now) {
  return settings.is_limited() || settings.can_block_partitions() || settings.fair || now < settings.paused_until;
}

// The due track of the highest priority, unless a lapsed lease or a job with a partition key may come first.
std::optional<Track> unrivalled_track(uint64_t storage, const Scope& scope, Instant now) {
  std::optional<Track> best;
  shmem::with_hints(shmem::stripe_of(storage, word_of(scope.queue_group)), [&](HintStore& hints) {
    const auto list_first = [&](PendingOrder order) {
      const auto keep = [&](const ListedTrack& track) { best = track.track; };
      const std::optional<Listing> listing = hints.list({storage, scope.lane(order, 0)}, {scope.rules(), now}, keep);
      return listing && !listing->fold && listing->holders == Holders{};
    };
    const bool no_lapse = hints.earliest({storage, kLeaseLane}, track_of(scope.queue_group)) >= now;
    if (!no_lapse || !list_first(PendingOrder::keyed) || best || !list_first(PendingOrder::unkeyed)) best.reset();
  });
  return best;
}

}  // namespace

bool try_claim_lone_job(Entries& entries, const Scope& scope, Deliver deliver) {
  const Claimant& claimant = scope.claimant;
  if (policy_of(claimant.kind).is_versioned || claimant.max_entries != 1) return false;
  const Instant now = pg::now();
  if (has_rules_to_apply(*scope.settings, now)) return false;
  const LaneId lane{entries.table().storage_id(), scope.lane(PendingOrder::unkeyed, 0)};
  const std::optional<Track> track = unrivalled_track(lane.storage, scope, now);
  if (!track) return false;

  const shmem::Reading reading{.horizon = now, .rules = scope.rules()};
  shmem::TrackReader reader(entries.table(), kByPlace, lane, *track, reading);
  if (!reader.use_shared_hints(shmem::IfUnknown::go_without)) return false;
  while (reader.peek()) {
    pg::check_interrupts();
    pg::Sighting found = reader.pop(nullptr);
    if (found.presence == pg::Presence::present) {
      Entry row(found.row);
      if (!found.in_snapshot || !is_claimable(row, now)) break;
      if (try_lease(entries, row, *claimant.worker, claimant.lease_duration, now)) {
        reader.mark_departed();
        reader.publish();
        deliver(entries, row, now);
        return true;
      }
    }
    found.row.discard();
  }
  reader.publish();
  return false;
}

}  // namespace capstan::queue
