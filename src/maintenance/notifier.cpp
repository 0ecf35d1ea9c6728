#include "maintenance/notifier.hpp"

#include "maintenance/chores.hpp"
#include "maintenance/occupancy.hpp"
#include "pg/call/statement.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/process/background.hpp"
#include "queue/store/settings.hpp"

namespace capstan::maintenance {
namespace {

using pg::Text;
using queue::Claimant;

// Work that is still there may not be the work that was announced, so it is announced again.
constexpr Duration kReminder = Duration::seconds(1);
// Up to this many queue groups, it is as cheap to try them all.
constexpr size_t kFewQueueGroups = 64;
// A look that nothing calls for waits this many times as long as the last one took.
constexpr int64_t kRestPerLook = 200;

std::vector<shmem::WaitKey> wait_keys_of(const pg::Vector<Claimant>& claims) {
  pg::Vector<shmem::WaitKey, 8> wait_keys;
  for (const Claimant& claim : claims) queue::append_wait_keys(claim, wait_keys);
  std::sort(wait_keys.begin(), wait_keys.end());
  return {wait_keys.begin(), std::unique(wait_keys.begin(), wait_keys.end())};
}

}  // namespace

// One for each kind of claim that a listener may make.
void Notifier::append_claims(const Audience& audience, pg::Vector<Claimant>& claims) const {
  const Text name = audience.queue;
  if (!audience.group.empty()) return claims.push_back({.queue = name, .group = audience.group});
  if (audience.takes_jobs) claims.push_back({.queue = name});
  claims.push_back({.queue = name, .kind = queue::Kind::workflow});
  for (const Text version : versions_)
    claims.push_back({.queue = name, .kind = queue::Kind::workflow, .app_version = version});
}

void Notifier::read_settings() {
  static pg::Statement find_queues("SELECT queue, consumer_groups FROM capstan.queue WHERE notify");
  static pg::Statement find_versions("SELECT DISTINCT app_version FROM capstan.app_versions WHERE latest ORDER BY 1");
  const uint64_t revision = queue::queue_table_revision();
  const bool has_changed = revision != revision_;
  if (has_changed) {
    const pg::Records queues = find_queues.run();
    audiences_.clear();
    queue_groups_.clear();
    for (const pg::Record& row : queues) {
      const auto name = row.get<std::string>(0);
      const auto groups = row.get<std::optional<pg::Vector<Text>>>(1).value_or(pg::Vector<Text>{});
      audiences_[queue::queue_group_of(name)] = {name, "", groups.empty()};
      for (const Text group : groups) audiences_[queue::queue_group_of(name, group)] = {name, std::string(group), true};
    }
    for (const auto& [queue_group, audience] : audiences_) queue_groups_.push_back(queue_group);
  }
  std::vector<std::string> versions;
  if (!audiences_.empty()) {
    for (const pg::Record& row : find_versions.run()) versions.push_back(row.get<std::string>(0));
  }
  if (!has_changed && versions == versions_) return;
  versions_ = std::move(versions);
  pg::Vector<Claimant> claims;
  for (const auto& [queue_group, audience] : audiences_) append_claims(audience, claims);
  listener_.listen(CommitListener::Purpose::notifying, wait_keys_of(claims));
  trusted_until_ = Instant::minus_infinity();
  revision_ = revision;
}

pg::Vector<Claimant> Notifier::claims_to_try() const {
  pg::Vector<Claimant> claims;
  const bool are_few = queue_groups_.size() <= kFewQueueGroups;
  for (const queue::QueueGroup queue_group : are_few ? queue_groups_ : occupied_among(queue_groups_))
    append_claims(audiences_.at(queue_group), claims);
  return claims;
}

Instant Notifier::run(bool was_woken) {
  static pg::Statement read_snapshot("SELECT pg_current_snapshot()::text");
  read_settings();
  if (queue_groups_.size() <= kFewQueueGroups) return look(was_woken);
  const Instant start = pg::real_now();
  auto snapshot = read_snapshot.run().front().get<std::string>(0);
  if (!was_woken && start < trusted_until_ && snapshot == snapshot_) return next_look_;
  trusted_until_ = Instant::minus_infinity();
  next_look_ = look(was_woken);
  snapshot_ = std::move(snapshot);
  const Instant end = pg::real_now();
  if (notified_at_.empty()) trusted_until_ = std::min(next_look_, end + Duration{(end - start).micros * kRestPerLook});
  return next_look_;
}

Instant Notifier::look(bool was_woken) {
  const Instant now = pg::real_now();
  Instant next_look = Instant::infinity();
  std::map<std::string, Instant> with_work;
  for (const Claimant& claim : claims_to_try()) {
    const std::string name{claim.queue};
    if (with_work.contains(name)) continue;
    const pg::Scratch scratch;
    const shmem::Look found = queue::probe(claim);
    next_look = std::min(next_look, found.next_change);
    if (!found.done) continue;
    const auto last = notified_at_.find(name);
    const bool is_news = was_woken || last == notified_at_.end();
    if (is_news) active_at_ = now;
    const bool notifies = is_news || now >= last->second + kReminder;
    if (notifies) pg::notify("capstan", name);
    with_work[name] = notifies ? now : last->second;
  }
  notified_at_ = std::move(with_work);
  // Only a look at a drained queue tells when its next job falls due, and no wake-up says that it has been drained.
  if (!notified_at_.empty()) next_look = std::min(next_look, now + std::max(kCoalescing, now - active_at_));
  return next_look;
}

}  // namespace capstan::maintenance
