#include "handler/routing.hpp"

#include "pg/value/text.hpp"
#include "queue/lease/leases.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/store/settings.hpp"
#include "schedule/sql_runs.hpp"

namespace capstan::handler {
namespace {

namespace entry = queue::entry;

// Each takes a subtransaction, and over 64 of those in one transaction slow down every other session's snapshots.
constexpr int kMostMovedAside = 32;
constexpr Duration kShortestDelay = Duration::seconds(1);
constexpr Duration kLongestDelay = Duration::seconds(60);

// Thrown to roll a claim back.
struct Unwanted {};

uint64_t task_key(Source source, Text name) { return mix(key_of(source), pg::hash_name(name)) | 1U; }

bool fits_groups(Source source) {
  const std::shared_ptr<const queue::Settings> settings = queue::settings_of(source.queue);
  return std::ranges::count(settings->job_groups(), source.group) > 0;
}

std::variant<Task, Obstacle> route_sql_run(Source source, JobId job) {
  const std::optional<schedule::SqlRun> run = schedule::sql_run_of(job);
  if (!run) return Obstacle{"the job is not a run of any schedule that has sql", true};
  if (std::optional<std::string> obstacle = access::obstacle_for(run->role, source.queue)) return Obstacle{*obstacle};
  return Task{.key = task_key(source, run->schedule),
              .role = run->role.id,
              .concurrency = run->may_overlap ? INT32_MAX : 1,
              .code = std::string(run->sql),
              .retries_errors = run->retries_errors};
}

void move_aside(Lease lease, const Obstacle& obstacle) {
  queue::finish_leases({&lease, 1}, true, [&](queue::Entries& entries, queue::Entry& row, Instant now) {
    if (obstacle.is_permanent) return queue::try_kill(entries, row, queue::Outcome::cancelled, obstacle.reason, now);
    queue::set_error(row, obstacle.reason);
    // A handler that a deploy is about to add gets the job soon, and a backlog that none will take costs little.
    const Duration delay = std::clamp(now - row.get(entry::kEnqueuedAt), kShortestDelay, kLongestDelay);
    return queue::try_release(entries, row, delay, now);
  });
}

}  // namespace

uint64_t key_of(Source source) { return word_of(queue::queue_group_of(source.queue, source.group)); }
uint64_t key_of(const Handler& handler) { return task_key(handler.source, handler.name); }

std::optional<std::string> obstacle_for(const Handler& handler) {
  if (std::optional<std::string> obstacle = access::obstacle_for(handler.role, handler.source.queue)) return obstacle;
  const std::optional<uint32_t> function = pg::find_function(handler.function);
  if (!function) return concat("function ", handler.function.signature(), " does not exist");
  if (!pg::may_execute(handler.role.id, *function))
    return concat("role ", pg::quoted(handler.role.name), " may not execute ", handler.function.signature());
  if (fits_groups(handler.source)) return std::nullopt;
  return handler.source.group.empty() ? "the queue has consumer groups, and the handler names none"
                                      : "the queue no longer has the handler's consumer group";
}

bool is_served(Source source) {
  if (source.queue == schedule::kSqlQueue) return fits_groups(source);
  return has_handler(source, [](const Handler& handler) { return !obstacle_for(handler); });
}

std::variant<Task, Obstacle> route(const queue::Entry& job) {
  const Source source{job.get(entry::kQueue), job.get(entry::kConsumerGroup)};
  if (source.queue == schedule::kSqlQueue) return route_sql_run(source, job.get(entry::kId));
  const std::optional<Text> name = job.get(entry::kName);
  std::optional<Handler> handler = name ? find(source, *name) : std::nullopt;
  if (!handler) handler = find(source, "");
  if (!handler)
    return Obstacle{name ? concat("no handler for the name ", pg::quoted(*name))
                         : "no handler for a job without a name"};
  if (std::optional<std::string> obstacle = obstacle_for(*handler)) return Obstacle{*obstacle};
  return Task{key_of(*handler), handler->role.id, handler->concurrency, handler->function};
}

void prepare_to_route_sql_runs(pg::RoleId role) {
  std::ignore = schedule::sql_run_of(0);
  std::ignore = access::obstacle_for({role, {}}, schedule::kSqlQueue);
}

queue::Claimant claimant_for(Source source) {
  return {.queue = source.queue, .group = source.group.empty() ? std::nullopt : std::optional(source.group)};
}

std::optional<Job> claim_next(Source source, Text worker, FunctionRef<bool(const Task&)> accept) {
  queue::Claimant claimant = claimant_for(source);
  claimant.worker = worker;
  std::optional<Job> job;
  bool is_empty = false;
  const auto take_one = [&] {
    std::optional<queue::Entry> row;
    const auto keep = [&](queue::Entries& /*entries*/, queue::Entry& leased, Instant /*now*/) { row = leased; };
    if (fits_groups(source)) queue::claim(claimant, {}, keep);
    is_empty = !row;
    if (!row) return;
    const std::variant<Task, Obstacle> found = route(*row);
    const Task* task = std::get_if<Task>(&found);
    if (task != nullptr ? !accept(*task) : !is_served(source)) throw Unwanted{};
    if (task == nullptr) return move_aside(queue::lease_of(*row), std::get<Obstacle>(found));
    job = {queue::lease_of(*row), *task, row->get(entry::kAttempts) > 1};
  };
  try {
    for (int moved = 0; moved < kMostMovedAside && !job && !is_empty; ++moved) pg::in_subtransaction(take_one);
  } catch (const Unwanted&) {
    return std::nullopt;
  }
  return job;
}

}  // namespace capstan::handler
