#include "handler/dispatcher.hpp"

#include <algorithm>

#include "handler/routing.hpp"
#include "handler/slots.hpp"
#include "handler/sql_worker.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/maintenance_settings.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/process/background.hpp"
#include "queue/store/wait_keys.hpp"
#include "schedule/manage.hpp"
#include "schedule/sql_runs.hpp"

namespace capstan::handler {
namespace {

using slots::Need;
using slots::Slot;
using slots::State;

// Nothing says when another database's worker, or a process of the server's, has left.
constexpr Duration kRetryWithoutWorker = Duration::milliseconds(50);
constexpr Duration kAfterMovingAside = Duration::milliseconds(10);
// A worker that fails leaves without a word.
constexpr Duration kLookForFailures = Duration::milliseconds(250);
// A worker is started between these times before a tick, so that the run need not wait for it.
constexpr Duration kEarliestWarmUp = Duration::milliseconds(2000);
constexpr Duration kLatestWarmUp = Duration::milliseconds(100);
// One that has been idle for longer may leave before the tick.
constexpr Duration kStaysWarm = Duration::seconds(1);

slots::Answer ask(const slots::Request& request) {
  const slots::Answer answer = slots::request_worker(request);
  // So that the supervisor begins to watch.
  if (answer == slots::Answer::granted) shmem::wake_at_commit(schedule::kChangedKey);
  return answer;
}

// One look at every source.
class Round {
 public:
  // Returns whether the source got a worker.
  bool serve(Source source) {
    const pg::Scratch scratch;
    if (!is_served(source)) return false;
    queue::Claimant claimant = claimant_for(source);
    const shmem::Look look = queue::probe(claimant);
    look_again_by(look.next_change);
    if (!look.done) return false;

    // Workers that have yet to claim will take the first jobs.
    auto on_their_way = std::ranges::count_if(slots_, [&](const Slot& slot) {
      return slot.state != State::idle && slot.task == 0 && key_of(slot.assignment.source()) == key_of(source);
    });
    claimant.max_entries = pg::max_sql_workers() + 1;
    pg::Vector<queue::Entry> jobs;
    queue::peek(claimant, [&](const queue::Entry& job) { jobs.push_back(job); });

    bool is_granted = false;
    std::map<uint64_t, int64_t> added;
    for (const queue::Entry& job : jobs) {
      const std::variant<Task, Obstacle> found = route(job);
      const Task* task = std::get_if<Task>(&found);
      if (task == nullptr) {
        if (&job == &jobs.front()) move_aside(source);
        break;
      }
      const int64_t workers = std::ranges::count(slots_, task->key, &Slot::task) + added[task->key]++;
      if (workers >= task->concurrency) break;
      if (on_their_way-- > 0) continue;
      if (!request({database_, task->role, source, workers == 0 ? Need::first : Need::further})) break;
      is_granted = true;
    }
    return is_granted;
  }

  void warm_up() {
    if (shortage_.is_waiting) return;
    for (const access::RunAs& role : schedule::roles_due(now_ + kLatestWarmUp, now_ + kEarliestWarmUp)) {
      const bool is_warm = std::ranges::any_of(slots_, [&](const Slot& slot) {
        return slot.role == role.id && slot.task == 0 && now_ < slot.since + kStaysWarm;
      });
      if (!is_warm && !access::obstacle_for(role, schedule::kSqlQueue))
        ask({database_, role.id, {schedule::kSqlQueue, ""}, Need::ahead});
    }
  }

  Instant finish() {
    slots::report(database_, shortage_);
    if (std::ranges::any_of(slots::of_database(database_), [](const Slot& slot) { return slot.state != State::idle; }))
      look_again_by(now_ + kLookForFailures);
    return next_look_;
  }

 private:
  void look_again_by(Instant instant) { next_look_ = std::min(next_look_, instant); }

  bool request(const slots::Request& request) {
    const slots::Answer answer = ask(request);
    if (answer == slots::Answer::granted) {
      shortage_.was_served |= request.need == Need::first;
      return true;
    }
    shortage_.is_waiting = true;
    shortage_.is_starving |= request.need == Need::first;
    shortage_.lacks_process |= answer == slots::Answer::no_process;
    look_again_by(now_ + kRetryWithoutWorker);
    return false;
  }

  void move_aside(Source source) {
    claim_next(source, worker_name(pg::own_pid()), [](const Task& /*task*/) { return false; });
    look_again_by(now_ + kAfterMovingAside);
  }

  uint32_t database_ = pg::installation().database;
  Instant now_ = pg::real_now();
  std::vector<Slot> slots_ = slots::of_database(database_);
  slots::Shortage shortage_;
  Instant next_look_ = Instant::infinity();
};

}  // namespace

Instant Dispatcher::run(Listen listen) {
  pg::Vector<Source> sources = all_sources();
  std::vector<shmem::WaitKey> wait_keys;
  std::map<uint64_t, Instant> served_at;
  for (const Source source : sources) {
    wait_keys.push_back(queue::wait_key_of(queue::queue_group_of(source.queue, source.group), queue::Kind::job));
    served_at[key_of(source)] = served_at_[key_of(source)];
  }
  served_at_ = std::move(served_at);
  std::ranges::sort(wait_keys);
  listen(std::move(wait_keys));
  if (sources.empty()) return Instant::infinity();

  Round round;
  std::ranges::sort(sources, {}, [&](Source source) { return served_at_[key_of(source)]; });
  for (const Source source : sources) {
    if (round.serve(source)) served_at_[key_of(source)] = pg::real_now();
  }
  if (served_at_.contains(key_of(Source{schedule::kSqlQueue, ""}))) round.warm_up();
  return round.finish();
}

}  // namespace capstan::handler
