#include "workflow/store/versions.hpp"

#include "access/apps.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/value/text.hpp"
#include "queue/store/wait_keys.hpp"
#include "workflow/store/locks.hpp"

namespace capstan::workflow {
namespace {

// Versions change about once per deploy, so one lock and one topic serve every app.
void begin_changing_releases() {
  pg::lock_until_end(kReleasesLock, pg::Sharing::exclusive);
  shmem::wake_at_commit(queue::kLatestVersionKey);
}

std::optional<pg::Row> find_release(pg::OpenTable& releases, std::optional<Text> app, Text version) {
  return releases.find(release::kPrimaryKey, {pg::to_value(app.value_or("")), pg::to_value(version)});
}

}  // namespace

void register_version(std::optional<Text> app, Text version) {
  pg::OpenTable releases(release::table, pg::Access::write);
  if (find_release(releases, app, version)) return;
  access::require_app(app);
  begin_changing_releases();
  if (find_release(releases, app, version)) return;
  pg::Row row;
  row.set(release::kOrdinal, next_ordinal());
  row.set(release::kRegisteredAt, pg::now());
  row.set(release::kApp, app.value_or(""));
  row.set(release::kAppVersion, version);
  releases.insert(row);
}

void promote_version(std::optional<Text> app, Text version) {
  access::require_app(app);
  pg::OpenTable releases(release::table, pg::Access::write);
  begin_changing_releases();
  std::optional<pg::Row> row = find_release(releases, app, version);
  if (!row)
    throw Error(sqlstate::kNotFound, concat("app_version ", pg::quoted(version), " is not registered for this app"));
  row->set(release::kOrdinal, next_ordinal());
  row->set(release::kPromotedAt, pg::now());
  releases.update(*row);
}

bool is_latest_version(std::optional<Text> app, std::optional<Text> version) {
  const pg::Scratch scratch;
  pg::OpenTable releases(release::table, pg::Access::read);
  const std::optional<pg::Row> latest = find_last(releases, release::kByRecency, {pg::to_value(app.value_or(""))});
  return !latest || latest->get(release::kAppVersion) == version;
}

int64_t move_versions(Text old_app, Text new_app) {
  pg::OpenTable releases(release::table, pg::Access::write);
  begin_changing_releases();
  int64_t moved = 0;
  releases.scan(release::kPrimaryKey, {.equal = {pg::to_value(old_app)}}, [&](pg::Row& row) {
    releases.remove(row);
    ++moved;
    // A version that both names have keeps its more recent standing.
    const std::optional<pg::Row> twin = find_release(releases, new_app, row.get(release::kAppVersion));
    if (twin && twin->get(release::kOrdinal) > row.get(release::kOrdinal)) return true;
    if (twin) releases.remove(*twin);
    row.set(release::kApp, new_app);
    releases.insert(row);
    return true;
  });
  return moved;
}

}  // namespace capstan::workflow
