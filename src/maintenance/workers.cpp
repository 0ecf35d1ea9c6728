// Registration of applications' workers. A worker's row is locked before any of its entries.
#include "maintenance/workers.hpp"

#include <map>
#include <set>

#include "pg/call/call.hpp"
#include "pg/call/statement.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/value/text.hpp"
#include "queue/lease/leases.hpp"
#include "queue/store/check_queue.hpp"
#include "queue/store/validation.hpp"

namespace capstan::maintenance {
namespace {

using pg::Text;
using queue::check_name;
using queue::Eviction;
using Names = pg::Vector<Text>;
// A uuid, all of it random.
using Token = Lease;

constexpr Duration kDefaultTimeout = Duration::seconds(30);
// Workers are often named after a container or a process id, and never come back.
constexpr Duration kLapsedRetention = Duration::of(0, 7, 0);

Token new_token() { return {static_cast<int64_t>(pg::random_word()), static_cast<int64_t>(pg::random_word())}; }

// Workers, each with the queues in which its name is its own. Anyone may claim under any name in another queue.
using Holders = std::map<Text, access::QueueSet>;

access::QueueSet stored_reach(const pg::Record& row, size_t column) {
  return access::QueueSet(row.get<std::optional<Names>>(column).value_or(Names{"*"}));
}

std::optional<Names> reach_to_store() {
  return access::reach().is_all() ? std::nullopt : std::optional(access::reach().patterns());
}

queue::Evicted evict(const Holders& holders, Eviction eviction, pg::Wait wait = pg::Wait::block) {
  const auto is_meant = [&](Text worker, Text queue) {
    const auto holder = holders.find(worker);
    return holder != holders.end() && holder->second.has(queue);
  };
  return queue::evict_workers(is_meant, eviction, wait);
}

struct LockedName {
  // If it has a holder.
  std::optional<Instant> lapses_at;
  access::QueueSet reach;
  bool is_in_reach;
};

// Locks the name's row, adding it if need be.
LockedName lock_name(Text worker) {
  static pg::Statement upsert(R"(
      INSERT INTO capstan.worker (name, reach) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = excluded.name
      RETURNING CASE WHEN token IS NOT NULL THEN lapses_at END, reach, capstan_private.reaches_worker(queues, reach))");
  const pg::Record row = upsert.run(worker, reach_to_store()).front();
  return {row.get<std::optional<Instant>>(0), stored_reach(row, 1), row.get<bool>(2)};
}

}  // namespace

queue::Swept sweep_workers(size_t max_workers, Instant now) {
  static pg::Statement lock_lapsed(R"(
      SELECT name, reach FROM capstan.worker
      WHERE token IS NOT NULL AND lapses_at < $1 AND capstan_private.reaches_worker(NULL, reach)
      LIMIT $2 FOR UPDATE SKIP LOCKED)");
  static pg::Statement spend_tokens("UPDATE capstan.worker SET token = NULL WHERE name = ANY ($1)");
  static pg::Statement forget(R"(
      DELETE FROM capstan.worker
      WHERE name = ANY (ARRAY(SELECT name FROM capstan.worker WHERE token IS NULL AND lapses_at < $1
                              LIMIT $2 FOR UPDATE SKIP LOCKED)))");
  static pg::Statement next_lapse(
      "SELECT coalesce(min(lapses_at), 'infinity') FROM capstan.worker WHERE token IS NOT NULL AND lapses_at >= $1");

  const auto limit = static_cast<int64_t>(max_workers);
  Names lapsed;
  Holders holders;
  for (const pg::Record& row : lock_lapsed.run(now, limit)) {
    lapsed.push_back(row.get<Text>(0));
    holders.emplace(lapsed.back(), stored_reach(row, 1));
  }
  queue::Evicted evicted;
  if (!lapsed.empty()) {
    evicted = evict(holders, Eviction::lapse, pg::Wait::skip);
    // Until a sweep has reached every lease, the next one tries again.
    if (evicted.busy == 0) spend_tokens.run(lapsed);
  }
  forget.run(now - kLapsedRetention, limit);
  if (lapsed.size() == max_workers) return {evicted.ended, now};
  return {evicted.ended, next_lapse.run(now).front().get<Instant>(0) + kMicrosecond};
}

CAPSTAN_ACTIVATING_FUNCTION(worker_register) {
  static pg::Statement take_over(R"(
      UPDATE capstan.worker
      SET token = $2, registered_at = $3, last_seen = $3, lapses_at = $4, timeout = $5, queues = $6,
          metadata = coalesce($7, CASE WHEN $8 THEN metadata END), reach = $9
      WHERE name = $1)");
  const Text worker = queue::required(call, "worker", check_name);
  const auto queues = call.optional<Names>("queues");
  if (queues) queue::check_items("queues", *queues, queue::check_queue);
  const Duration timeout = queue::optional(call, "timeout", queue::check_positive).value_or(kDefaultTimeout);
  const auto metadata = queue::optional(call, "metadata", queue::check_metadata);

  const LockedName earlier = lock_name(worker);
  if (earlier.lapses_at) {
    if (pg::now() <= *earlier.lapses_at) {
      if (!earlier.is_in_reach) access::throw_out_of_reach();
      throw Error(sqlstate::kInUse, concat("worker ", pg::quoted(worker), " is registered and alive"), {},
                  "Give each process a name of its own, or wait for the other one's timeout.");
    }
    evict({{worker, earlier.reach}}, Eviction::lapse);
  }
  const Token token = new_token();
  const Instant now = pg::now();
  take_over.run(worker, token, now, now + timeout, timeout, queues, metadata, earlier.is_in_reach, reach_to_store());
  call.returns(token);
}

CAPSTAN_FUNCTION(worker_heartbeat) {
  static pg::Statement lock(R"(
      SELECT lapses_at, timeout FROM capstan.worker WHERE token = $1 AND capstan_private.reaches_worker(queues, reach)
      FOR UPDATE)");
  static pg::Statement renew("UPDATE capstan.worker SET last_seen = $2, lapses_at = $3 WHERE token = $1");
  const auto token = call.required<Token>("token");
  const pg::Records rows = lock.run(token);
  const Instant now = pg::now();
  const bool is_alive = !rows.empty() && now <= rows.front().get<Instant>(0);
  if (is_alive) renew.run(token, now, now + rows.front().get<Duration>(1));
  call.returns(is_alive);
}

CAPSTAN_FUNCTION(worker_deregister) {
  static pg::Statement remove(
      "DELETE FROM capstan.worker WHERE token = $1 AND capstan_private.reaches_worker(queues, reach) RETURNING name, "
      "reach");
  const pg::Records rows = remove.run(call.required<Token>("token"));
  if (!rows.empty()) evict({{rows.front().get<Text>(0), stored_reach(rows.front(), 1)}}, Eviction::release);
  call.returns(!rows.empty());
}

CAPSTAN_FUNCTION(worker_recover) {
  const auto workers = call.required<Names>("workers");
  queue::check_items("workers", workers, check_name);
  const std::set<Text> names(workers.begin(), workers.end());
  const auto is_meant = [&](Text worker, Text queue) { return names.contains(worker) && access::reaches(queue); };
  call.returns(static_cast<int64_t>(queue::evict_workers(is_meant, Eviction::lapse, pg::Wait::block).ended));
}

CAPSTAN_FUNCTION(worker_describe) {
  static pg::Statement describe("UPDATE capstan.worker SET metadata = $2 WHERE name = $1");
  const Text worker = queue::required(call, "worker", check_name);
  const pg::Json metadata = queue::required(call, "metadata", queue::check_metadata);
  if (!lock_name(worker).is_in_reach) access::throw_out_of_reach();
  describe.run(worker, metadata);
}

}  // namespace capstan::maintenance
