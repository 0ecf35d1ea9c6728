#include "access/reach.hpp"

#include <map>
#include <unordered_map>
#include <utility>

#include "pg/call/caller.hpp"
#include "pg/call/statement.hpp"
#include "pg/call/view_filter.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/privileges.hpp"
#include "pg/value/text.hpp"

namespace capstan::access {
namespace {

using pg::Text;
using Reach = std::shared_ptr<const QueueSet>;

constexpr const char* kSeeMyAccess = "capstan.my_access() lists the current role's levels and their queues.";
constexpr size_t kMaxCached = 4096;

struct Cache {
  std::unordered_map<uint64_t, Reach> by_function;
  std::map<std::pair<uint32_t, std::string>, Reach> by_name;
};

// What is loaded while a change arrives is dropped by the next call of this.
Cache& current_cache() {
  static Cache cache;
  static uint64_t cached_revision = 0;
  const uint64_t revision = pg::privileges_revision();
  if (std::exchange(cached_revision, revision) != revision || cache.by_name.size() > kMaxCached) cache = {};
  return cache;
}

const Reach& all_queues() {
  static const Reach all = std::make_shared<QueueSet>(pg::Vector<Text>{"*"});
  return all;
}

// One snapshot serves for the privileges and the grants. The catalog caches could each be on another side of a commit.
Reach load(uint32_t role, Text object) {
  static pg::Statement find(R"(
      WITH privileges (acl) AS (
          SELECT coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
          WHERE proname = $2::name AND pronamespace = 'capstan'::regnamespace
          UNION ALL
          SELECT coalesce(relacl, acldefault('r', relowner)) || makeaclitem('pg_read_all_data'::regrole, relowner, 'SELECT', false)
          FROM pg_class WHERE oid = to_regclass('capstan.' || $2)
          UNION ALL
          SELECT attacl FROM pg_attribute WHERE attrelid = to_regclass('capstan.' || $2)
      )
      SELECT DISTINCT pattern
      FROM privileges, aclexplode(acl) AS held, unnest(capstan_private.queues_of_grantee(held.grantee, $2)) AS pattern
      WHERE held.privilege_type IN ('EXECUTE', 'SELECT')
          AND CASE held.grantee WHEN 0 THEN true ELSE pg_has_role($1, held.grantee, 'USAGE') END)");
  if (pg::is_superuser(role)) return all_queues();
  const pg::Scratch scratch;
  pg::watch_relation(pg::relation_id("access_grant"));
  pg::Vector<Text> patterns;
  for (const pg::Record& row : find.run(role, object)) patterns.push_back(row.get<Text>(0));
  return std::make_shared<QueueSet>(patterns);
}

Reach reach_through(uint32_t role, uint32_t function) {
  const uint64_t key = uint64_t{role} << 32U | function;
  Cache& cache = current_cache();
  if (const auto cached = cache.by_function.find(key); cached != cache.by_function.end()) return cached->second;
  Reach found = reach_of(role, pg::function_name(function));
  return cache.by_function[key] = std::move(found);
}

const QueueSet& reach_of_caller(pg::Caller* caller) {
  if (caller == nullptr) return *all_queues();
  if (!caller->rights) caller->rights = reach_through(caller->role, caller->function);
  return *static_cast<const QueueSet*>(caller->rights.get());
}

}  // namespace

Reach reach_of(uint32_t role, Text object) {
  const std::pair key(role, std::string(object));
  Cache& cache = current_cache();
  if (const auto cached = cache.by_name.find(key); cached != cache.by_name.end()) return cached->second;
  Reach found = load(role, object);
  return cache.by_name[key] = std::move(found);
}

const QueueSet& reach() { return reach_of_caller(pg::Caller::current()); }

bool may_read_results_of(Text queue) {
  return reaches(queue) || reach_of(pg::Caller::current()->role, "workflow_result")->has(queue);
}

void require(Text queue) {
  if (!reaches(queue))
    throw Error(kNotAllowed, concat("permission denied for queue ", pg::quoted(queue)), {}, kSeeMyAccess);
}

void throw_out_of_reach() {
  throw Error(kNotAllowed, "permission denied", "The call concerns something outside the role's queues.", kSeeMyAccess);
}

void require_all_queues(Text hint) {
  if (reach().is_all()) return;
  throw Error(kNotAllowed,
              concat("permission denied for function ", pg::function_name(pg::Caller::current()->function)),
              "It concerns all queues, and the role has its level for only some.",
              std::string(hint.empty() ? kSeeMyAccess : hint));
}

// Its own caller is the Statement, which runs as the extension's owner.
CAPSTAN_ENTRY_POINT(reaches, pg::Frame::passive) {
  const auto queue = call.optional<Text>("queue");
  const QueueSet& queues = reach_of_caller(pg::Caller::current()->outer);
  call.returns(queue ? queues.has(*queue) : queues.is_all());
}

CAPSTAN_ENTRY_POINT(plan_shows, pg::Frame::bare) {
  std::optional<pg::ViewFilter> filter = pg::ViewFilter::requested_by(call);
  if (!filter) return;
  pg::watch_relation(filter->view());
  // A query that reads the view in several roles' names gets what all of them may see.
  for (const uint32_t reader : filter->readers()) {
    if (pg::is_superuser(reader)) continue;
    const Reach queues = reach_of(reader, filter->view_name());
    if (!queues->is_all()) filter->restrict_to(queues->like_patterns());
    filter->depend_on(pg::relation_id("access_grant"));
  }
  filter->finish(call);
}

}  // namespace capstan::access
