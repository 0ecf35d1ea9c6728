#include "queue/configure.hpp"

#include <set>

#include "pg/settings.hpp"
#include "queue/hooks.hpp"
#include "queue/locks.hpp"
#include "queue/topics.hpp"
#include "queue/validation.hpp"

namespace capstan::queue {
namespace {

using namespace setting;  // NOLINT(google-build-using-namespace)

// `replace` resets all of these but the owner.
const std::initializer_list<pg::AnyColumn> kResettable = {kLeaseDuration,
                                                          kMaxAttempts,
                                                          kBackoffBase,
                                                          kBackoffMax,
                                                          kDeadRetention,
                                                          kDoneRetention,
                                                          kOnExhausted,
                                                          kDeadLetterQueue,
                                                          kNotify,
                                                          kConcurrency,
                                                          kWorkerConcurrency,
                                                          kRateLimit,
                                                          kRatePeriod,
                                                          kPartitionConcurrency,
                                                          kPartitionWorkerConcurrency,
                                                          kPartitionRateLimit,
                                                          kPartitionRatePeriod,
                                                          kOrdered,
                                                          kFair,
                                                          kWorkflowRetention,
                                                          kApp};

bool has(const pg::Row& row, const pg::AnyColumn& column) { return !row.value(column).is_null; }

bool is_configured(const pg::Row& row) {
  return std::ranges::any_of(kResettable, [&](const pg::AnyColumn& column) { return has(row, column); });
}

pg::Vector<pg::AnyColumn> columns_to_reset(const Configuration& configuration) {
  pg::Vector<Text, 32> names;
  for (const pg::AnyColumn& column : kResettable) names.emplace_back(column.name);
  pg::Vector<pg::AnyColumn> columns;
  for (const Text name : configuration.reset) {
    const pg::AnyColumn& column = kResettable.begin()[choose_among("reset", name, {names.data(), names.size()})];
    if (has(configuration.given, column))
      throw Error(sqlstate::kInvalidValue, concat(column.name, " is both given and named in reset"));
    columns.push_back(column);
  }
  return columns;
}

void check_pair(const pg::Row& row, const pg::AnyColumn& one, const pg::AnyColumn& other) {
  if (has(row, one) == has(row, other)) return;
  throw Error(sqlstate::kInvalidValue,
              concat(has(row, one) ? one.name : other.name, " needs ", has(row, one) ? other.name : one.name), {},
              "Set both, or reset both.");
}

void check_forwarding(Text queue, const pg::Row& row, const pg::Row& given) {
  const bool forwards = row.get(kOnExhausted) == "forward";
  if (forwards && !row.has(kDeadLetterQueue))
    throw Error(sqlstate::kInvalidValue, "on_exhausted \"forward\" needs dead_letter_queue");
  if (!forwards && given.has(kDeadLetterQueue))
    throw Error(sqlstate::kInvalidValue, "dead_letter_queue needs on_exhausted \"forward\"");
  if (!forwards) return;

  std::set<std::string> seen;
  for (std::string next(*row.get(kDeadLetterQueue)); seen.insert(next).second;) {
    if (next == queue) {
      throw Error(sqlstate::kInvalidValue,
                  concat("dead_letter_queue ", pg::quoted(*row.get(kDeadLetterQueue)), " would make a cycle"),
                  concat("Its exhausted jobs would come back to queue ", pg::quoted(queue), "."));
    }
    const std::shared_ptr<const Settings> settings = settings_of(next);
    if (settings->on_exhausted == OnExhausted::forward) next = settings->dead_letter_queue;
  }
}

void check_owner(Text queue, std::optional<Text> owner, std::optional<Text> app) {
  if (owner && app && owner != app)
    throw Error(sqlstate::kInUse, concat("queue ", pg::quoted(queue), " is owned by app ", pg::quoted(*owner)));
}

// Also deletes the queue's pauses that have ended. Returns whether the one named was in force.
bool remove_pauses(Text queue, FunctionRef<bool(Text partition_key)> is_named) {
  const Instant now = pg::now();
  bool was_paused = false;
  pg::OpenTable pauses(pause_table(), pg::Access::write);
  pauses.scan(paused::kByName, {.equal = {pg::to_value(queue)}}, [&](pg::Row& row) {
    const bool is_in_force = now < row.get(paused::kUntil);
    const bool named = is_named(row.get(paused::kPartitionKey));
    if (named || !is_in_force) pauses.remove(row);
    was_paused |= named && is_in_force;
    row.discard();
    return true;
  });
  return was_paused;
}

// Returns whether a pause was in force.
bool set_pause(Text queue, std::optional<Text> partition_key, std::optional<Instant> until) {
  SettingsChange change(queue);
  bool was_paused = pg::now() < change.row().get(kPausedUntil);
  if (!partition_key) {
    if (!until && !change.row().has(kPausedUntil)) return false;
    change.row().set(kPausedUntil, until);
  } else {
    was_paused = remove_pauses(queue, [&](Text key) { return key == partition_key; });
    if (!until && !was_paused) return false;
  }
  if (partition_key && until) {
    pg::Row row;
    row.set(paused::kQueue, queue);
    row.set(paused::kPartitionKey, *partition_key);
    row.set(paused::kUntil, *until);
    pg::OpenTable(pause_table(), pg::Access::write).insert(row);
  }
  change.save();
  return was_paused;
}

}  // namespace

SettingsChange::SettingsChange(Text queue) : queue_(queue), table_(settings_table(), pg::Access::write) {
  pg::lock_until_end(settings_lock(queue), pg::Sharing::exclusive);
  std::optional<pg::Row> stored = table_.find(kByName, {pg::to_value(queue)});
  // app_rename updates these rows without the settings lock.
  exists_ = stored && table_.lock(*stored, pg::RowLock::exclusive, pg::Wait::block) == pg::Locked::yes;
  if (exists_) row_ = *stored;
  row_.set(kQueue, queue);
}

void SettingsChange::announce() {
  for (const std::string& group : settings_of(queue_)->all_groups())
    shmem::wake_at_commit(topic_of(budget_of(queue_, group), Kind::job));
  shmem::wake_at_commit(topic_of(budget_of(queue_), Kind::workflow));
  table_.announce_change();
}

void SettingsChange::save() {
  if (std::exchange(exists_, true)) {
    table_.update(row_);
  } else {
    table_.insert(row_);
  }
  announce();
}

void SettingsChange::erase() {
  remove_pauses(queue_, [](Text /*partition_key*/) { return true; });
  if (std::exchange(exists_, false)) table_.remove(row_);
  announce();
}

void configure(Text queue, const Configuration& configuration) {
  const pg::Row& given = configuration.given;
  const IfExists mode = configuration.if_exists;
  const pg::Vector<pg::AnyColumn> reset = columns_to_reset(configuration);
  if (mode == IfExists::replace_if_latest && !configuration.app_version) {
    throw Error(sqlstate::kInvalidValue, "if_exists \"replace_if_latest\" needs app_version");
  }

  if (given.has(kOnExhausted) || given.has(kDeadLetterQueue))
    pg::lock_until_end(kForwardingLock, pg::Sharing::exclusive);
  SettingsChange change(queue);
  pg::Row& row = change.row();
  check_owner(queue, row.get(kApp), given.get(kApp));
  const bool is_outdated =
      mode == IfExists::replace_if_latest && !hooks.is_latest_version(given.get(kApp), configuration.app_version);
  if ((mode == IfExists::keep || is_outdated) && is_configured(row)) return;

  for (const pg::AnyColumn& column : kResettable) {
    if (has(given, column) || (mode != IfExists::merge && column.number != kApp.number))
      row.set_value(column, given.value(column));
  }
  for (const pg::AnyColumn& column : reset) row.set_value(column, {});
  check_pair(row, kRateLimit, kRatePeriod);
  check_pair(row, kPartitionRateLimit, kPartitionRatePeriod);
  check_forwarding(queue, row, given);
  change.save();
  // Only the background worker can send them.
  if (row.get(kNotify) == true) hooks.on_use();
}

bool pause(Text queue, std::optional<Text> partition_key, Instant until) {
  return !set_pause(queue, partition_key, until);
}

bool resume(Text queue, std::optional<Text> partition_key) { return set_pause(queue, partition_key, std::nullopt); }

}  // namespace capstan::queue
