#include "workflow/apps.hpp"

#include "pg/settings.hpp"
#include "pg/statement.hpp"
#include "pg/text.hpp"
#include "queue/topics.hpp"
#include "workflow/entry.hpp"
#include "workflow/insert_once.hpp"
#include "workflow/run.hpp"

namespace capstan::workflow {
namespace {

constexpr size_t kRunsPerLock = 1000;

// Versions change about once per deploy, so one lock and one topic serve every app.
void begin_changing_releases() {
  pg::lock_until_end({kReleasesLock, 0}, pg::Sharing::exclusive);
  shmem::wake_at_commit(queue::kLatestVersionTopic);
}

std::optional<pg::Row> find_release(pg::OpenTable& releases, std::optional<Text> app, Text version) {
  return releases.find(release::kPrimaryKey, {pg::to_value(app.value_or("")), pg::to_value(version)});
}

int64_t move_releases(Text old_app, Text new_app) {
  pg::OpenTable releases(release::table, pg::Access::write);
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

struct Owned {
  int64_t id;
  Text workflow_id;
};

// No index lists workflows by app, since every start would pay for it. So that a long history is not read from
// its beginning for each batch, the session goes on from where it stopped, and wraps around.
pg::Vector<Owned> find_owned(const AppRename& rename, int32_t max_settled) {
  static pg::Statement active(R"(
      SELECT id, workflow_id FROM capstan.workflow WHERE state = 'active' AND (app = $1 OR ($2 AND app IS NULL)))");
  static pg::Statement settled(R"(
      SELECT id, workflow_id FROM capstan.workflow
      WHERE id > $3 AND id <= $4 AND state <> 'active' AND (app = $1 OR ($2 AND app IS NULL))
      ORDER BY id LIMIT $5)");
  static int64_t reached = 0;

  pg::Vector<Owned> owned;
  const auto append = [&](const pg::Records& rows) {
    for (const pg::Record& row : rows) owned.push_back({row.get<int64_t>(0), row.get<Text>(1)});
  };
  for (const auto& [after, through] : {std::pair(reached, INT64_MAX), std::pair(int64_t{0}, reached)}) {
    append(settled.run(rename.old_app, rename.include_unowned, after, through, max_settled - std::ssize(owned)));
  }
  reached = owned.empty() ? 0 : owned.back().id;
  append(active.run(rename.old_app, rename.include_unowned));
  std::ranges::sort(owned, {}, &Owned::id);
  return owned;
}

int64_t move_workflows(const AppRename& rename, std::span<const Owned> owned) {
  const pg::Scratch scratch;
  pg::Vector<Text> workflow_ids;
  for (const Owned& workflow : owned) workflow_ids.push_back(workflow.workflow_id);
  int64_t moved = 0;
  for (Run& run : lock_runs({workflow_ids.data(), workflow_ids.size()}, Hold::exclusive)) {
    const std::optional<Text> app = run.workflow.get(flow::kApp);
    if (app ? *app != rename.old_app : !rename.include_unowned) continue;
    run.workflow.set(flow::kApp, rename.new_app);
    Workflows(pg::Access::write).save(run.workflow);
    if (run.entry) entry::set_app(*run.entry, rename.new_app, run.now);
    ++moved;
  }
  return moved;
}

}  // namespace

void register_version(std::optional<Text> app, Text version) {
  pg::OpenTable releases(release::table, pg::Access::write);
  if (find_release(releases, app, version)) return;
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
  pg::OpenTable releases(release::table, pg::Access::write);
  begin_changing_releases();
  std::optional<pg::Row> row = find_release(releases, app, version);
  if (!row)
    throw Error(sqlstate::kNotFound, concat("version ", pg::quoted(version), " is not registered for this app"));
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

int64_t rename_app(const AppRename& rename, int32_t max_settled) {
  static pg::Statement move_queues("UPDATE capstan.queue SET app = $2 WHERE app = $1 OR ($3 AND app IS NULL)");
  begin_changing_releases();
  int64_t moved = move_releases(rename.old_app, rename.new_app);
  if (rename.include_unowned) moved += move_releases("", rename.new_app);
  moved += static_cast<int64_t>(move_queues.run(rename.old_app, rename.new_app, rename.include_unowned).processed);
  moved += rename_app_in_schedules(rename);

  const pg::Vector<Owned> owned = find_owned(rename, max_settled);
  for (size_t done = 0; done < owned.size(); done += kRunsPerLock) {
    moved += move_workflows(rename, {owned.data() + done, std::min(kRunsPerLock, owned.size() - done)});
  }
  return moved;
}

}  // namespace capstan::workflow
