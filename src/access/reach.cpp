#include "access/reach.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "pg/call/caller.hpp"
#include "pg/call/statement.hpp"
#include "pg/call/view_filter.hpp"
#include "pg/catalog/grantees.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/privileges.hpp"
#include "pg/storage/table.hpp"
#include "pg/value/text.hpp"
#include "schema/access_grant.hpp"

namespace capstan::access {
namespace {

namespace grant = schema::access_grant;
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

// What was granted by hand is good for the queues of all the grantee's levels.
void add_confined_patterns(pg::Vector<Text>& patterns, uint32_t grantee, Text object, const pg::Moment& moment) {
  static pg::Statement levels_that_include(
      "SELECT p.level FROM capstan_private.level_part AS p JOIN capstan.access_rule AS r ON r.level = p.part "
      "WHERE r.object = $1");
  pg::Vector<pg::Row, 1> grants;
  pg::OpenTable(grant::table, pg::Access::read).scan(grant::kPrimaryKey, {.as_of = &moment}, [&](pg::Row& row) {
    if (row.get(grant::kRoleId) == grantee) grants.push_back(row);
    return true;
  });
  const size_t before = patterns.size();
  const auto add = [&](const pg::Row& row) {
    std::ranges::copy(row.get(grant::kQueues), std::back_inserter(patterns));
  };
  if (grants.size() > 1) {
    for (const pg::Record& level : levels_that_include.run(object)) {
      for (const pg::Row& row : grants) {
        if (row.get(grant::kLevel) == level.get<Text>(0)) add(row);
      }
    }
  }
  if (patterns.size() == before) std::ranges::for_each(grants, add);
}

Reach load(uint32_t role, Text object) {
  if (pg::is_superuser(role)) return all_queues();
  const pg::Scratch scratch;
  pg::watch_relation(pg::relation_id("access_grant"));
  // One moment serves for the privileges and the grants. The catalog caches could each be on another side of a commit.
  const pg::Moment moment;
  const pg::Vector<pg::Grantee> marked = pg::grantees_of("capstan_private", "mark_of_confinement", moment);
  pg::Vector<Text> patterns;
  for (const pg::Grantee grantee : pg::grantees_of("capstan", object, moment)) {
    if (!pg::inherits_from(role, grantee)) continue;
    const auto confines = [&](pg::Grantee mark) { return mark.role == grantee.role && !mark.is_owner; };
    if (std::ranges::none_of(marked, confines)) return all_queues();
    add_confined_patterns(patterns, grantee.role, object, moment);
  }
  std::ranges::sort(patterns);
  patterns.erase(std::unique(patterns.begin(), patterns.end()), patterns.end());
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
