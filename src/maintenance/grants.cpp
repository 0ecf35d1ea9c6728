// The entry points of src/access/grants.sql. They are here for the checks of arguments, which lie above src/access.
#include "access/reach.hpp"
#include "pg/call/caller.hpp"
#include "pg/call/statement.hpp"
#include "queue/store/validation.hpp"

namespace capstan::maintenance {
namespace {

using pg::Text;

constexpr std::array<Text, 5> kLevels = {"monitor", "viewer", "producer", "worker", "admin"};
constexpr size_t kMaxPatterns = 1000;

Text known_level(Text typed) { return kLevels.at(queue::choose_among("level", typed, kLevels)); }
void check_level(Text /*argument*/, Text typed) { known_level(typed); }

pg::Vector<Text> patterns_argument(pg::Call& call) {
  auto patterns = queue::array_selector<Text>(call, "queues").value_or(pg::Vector<Text>{"*"});
  if (patterns.empty())
    throw Error(sqlstate::kInvalidValue, "queues must not be empty", {}, "For all queues, leave it out.");
  if (patterns.size() > kMaxPatterns) {
    throw Error(sqlstate::kOverLimit, concat("queues has ", patterns.size(), " items, but the limit is ", kMaxPatterns),
                {}, "Name many queues with one pattern, such as billing.*.");
  }
  queue::check_items("queues", patterns, queue::check_name);
  return patterns;
}

}  // namespace

CAPSTAN_ENTRY_POINT(grant_access, pg::Frame::passive) {
  static pg::Statement add("CALL capstan_private.add_grant($1, $2, $3)");
  access::require_all_queues();
  const auto role = call.required<Text>("role");
  const Text level = known_level(call.required<Text>("level"));
  add.run(role, level, patterns_argument(call));
}

CAPSTAN_ENTRY_POINT(revoke_access, pg::Frame::passive) {
  static pg::Statement remove("CALL capstan_private.remove_grant($1, $2, $3)");
  access::require_all_queues();
  const auto role = call.required<Text>("role");
  std::optional<Text> level = queue::text_selector(call, "level", check_level);
  if (level) level = known_level(*level);
  remove.run(role, level, patterns_argument(call));
}

CAPSTAN_ENTRY_POINT(my_access, pg::Frame::passive) {
  static pg::Statement list(R"(
      SELECT part, capstan_private.tidy_patterns(array_agg(pattern))
      FROM (SELECT level, queues FROM capstan_private.held_level WHERE pg_has_role($1, role_id, 'USAGE')
            UNION ALL
            SELECT 'admin', '{*}' FROM pg_extension WHERE extname = 'pg_capstan' AND pg_has_role($1, extowner, 'USAGE')
      ) AS held JOIN capstan_private.level_part USING (level), unnest(queues) AS pattern
      WHERE part = ANY ($2) GROUP BY part ORDER BY array_position($2, part))");
  for (const pg::Record& row : list.run(pg::Caller::current()->role, pg::Vector<Text>(kLevels.begin(), kLevels.end())))
    call.add_values(row.values());
}

}  // namespace capstan::maintenance
