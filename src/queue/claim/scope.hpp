// Which of a queue's entries a claimant may take, whatever their state.
#pragma once

#include "queue/claim/claim.hpp"
#include "queue/store/kind.hpp"
#include "queue/store/settings.hpp"
#include "shmem/hints/cursor.hpp"

namespace capstan::queue {

struct Scope {
  explicit Scope(const Claimant& asking)
      : claimant(asking),
        settings(settings_of(asking.queue)),
        queue_group(queue_group_of(asking.queue, policy_of(asking.kind).fans_out
                                                     ? checked_group(asking.queue, *settings, asking.group)
                                                     : "")) {
    if (asking.app) app = hash_of(asking.app);
    if (asking.app_version) versions.push_back(hash_of(asking.app_version));
    if (!asking.app_version || policy_of(asking.kind).is_latest_version(asking.app, asking.app_version))
      versions.push_back(0);
  }

  [[nodiscard]] bool includes(const Entry& row) const {
    const bool app_fits = !claimant.app || !row.has(entry::kApp) || row.get(entry::kApp) == claimant.app;
    return kind_of(row) == claimant.kind && app_fits &&
           std::ranges::count(versions, hash_of(row.get(entry::kAppVersion))) > 0;
  }

  [[nodiscard]] Lane lane(PendingOrder order, uint64_t version) const {
    return pending_lane(order, claimant.kind, queue_group, version);
  }

  // Adds the entries without a partition key, and those with one in the given order.
  void add_lanes(shmem::Cursor& cursor, PendingOrder keyed_order, uint64_t view = 0) const {
    for (const uint64_t version : versions) {
      cursor.add_lane({index_of(PendingOrder::unkeyed), lane(PendingOrder::unkeyed, version), app});
      cursor.add_lane({index_of(keyed_order), lane(keyed_order, version), app, view});
    }
  }

  [[nodiscard]] TrackRules rules() const { return settings->rules(); }

  const Claimant& claimant;
  std::shared_ptr<const Settings> settings;
  QueueGroup queue_group;
  std::optional<uint64_t> app;
  // Zero stands for unpinned, as every job is.
  pg::Vector<uint64_t, 2> versions;
};

}  // namespace capstan::queue
