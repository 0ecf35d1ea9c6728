#include "workflow/messaging/messages.hpp"

#include "pg/call/statement.hpp"
#include "pg/catalog/settings.hpp"
#include "pg/value/json.hpp"
#include "pg/value/text.hpp"
#include "workflow/store/entry.hpp"
#include "workflow/store/inbox.hpp"
#include "workflow/store/insert_once.hpp"
#include "workflow/store/locks.hpp"
#include "workflow/store/reach.hpp"
#include "workflow/store/signals.hpp"

namespace capstan::workflow {
namespace {

constexpr size_t kEntriesWorthHinting = 32;

struct Delivery {
  int64_t destination;
  const Message* message;
  int64_t ordinal;
  bool is_named;  // as opposed to a fork of the one named
  bool finds_active = false;

  [[nodiscard]] auto lock_order() const { return std::pair(destination, message->idempotency_key); }
};

pg::Vector<Delivery> address(Workflows& workflows, std::span<const Message> messages, bool to_forks) {
  pg::Vector<Delivery> deliveries;
  for (const Message& message : messages) {
    const pg::Scratch scratch;
    pg::Vector<Workflow, 1> family{workflows.require(message.workflow_id)};
    for (size_t i = 0; i < family.size(); ++i) {
      deliveries.push_back({family[i].id(), &message, next_ordinal(), i == 0});
      if (!to_forks) continue;
      workflows.for_each_fork(Workflow(family[i]), [&](const Workflow& fork) {
        if (is_in_reach(fork)) family.push_back(fork);
      });
    }
  }
  std::ranges::stable_sort(deliveries, {}, &Delivery::lock_order);
  return deliveries;
}

void refuse_repeated_keys(std::span<const Message> messages) {
  pg::Vector<std::pair<Text, Text>> keys;
  for (const Message& message : messages) {
    if (message.idempotency_key) keys.emplace_back(message.workflow_id, *message.idempotency_key);
  }
  std::ranges::sort(keys);
  if (const auto repeat = std::ranges::adjacent_find(keys); repeat != keys.end()) {
    throw Error(sqlstate::kInvalidValue, concat("idempotency_keys repeats ", pg::quoted(repeat->second),
                                                " for workflow ", pg::quoted(repeat->first)));
  }
}

// Keeps each destination from being deleted or moved to another queue, which is all that a key-share lock does.
// Those that are gone are dropped.
void reach_destinations(Workflows& workflows, pg::Vector<Delivery>& deliveries) {
  int64_t previous = 0;
  bool exists = false;
  bool is_active = false;
  for (Delivery& delivery : deliveries) {
    if (std::exchange(previous, delivery.destination) != delivery.destination) {
      const pg::Scratch scratch;
      std::optional<Workflow> found = workflows.find(delivery.destination);
      exists = found && workflows.lock(*found, pg::RowLock::key_share, pg::Wait::block) == pg::Locked::yes &&
               is_in_reach(*found);
      is_active = found && found->is_active() && !found->has_timed_out(pg::now());
    }
    delivery.finds_active = is_active;
    if (!exists && delivery.is_named) throw_unknown(delivery.message->workflow_id);
    if (!exists) delivery.message = nullptr;
  }
}

// Returns whether it has been received already, under its idempotency key.
bool store(Messages& table, const Delivery& delivery, Instant now) {
  const pg::Scratch scratch;
  const std::optional<Text> key = delivery.message->idempotency_key;
  pg::Row row = draft_message(delivery.destination, delivery.ordinal, delivery.message->topic.value_or(""),
                              delivery.message->body, now);
  row.set(message::kIdempotencyKey, key);
  if (!key) {
    table.insert(row);
    return false;
  }
  const std::optional<pg::Row> first =
      insert_once(table, row, message::kByKey, {row.value(message::kWorkflow), row.value(message::kIdempotencyKey)},
                  message_key_lock(delivery.destination, *key));
  return first && first->has(message::kConsumedAt);
}

// Counts the waits that an open transaction is adding or ending too.
bool may_await_any(int64_t destination, std::span<const Delivery> deliveries) {
  bool awaits = false;
  pg::OpenTable waits(open_wait::table, pg::Access::read);
  waits.scan_dirty(open_wait::kPrimaryKey, {.equal = {pg::to_value(destination)}}, [&](pg::Sighting& wait) {
    const auto has_topic = [&](const Delivery& delivery) {
      return delivery.message->topic.value_or("") == wait.row.get(open_wait::kSubject);
    };
    awaits = wait.row.get(open_wait::kStepName) == builtin::kRecv && std::ranges::any_of(deliveries, has_topic);
    return !awaits;
  });
  return awaits;
}

// Call it once others can find the messages: a run that suspends after this look then sees them for itself.
void wake_receivers(Workflows& workflows, std::span<const Delivery> deliveries) {
  Wakes wakes(pg::Access::write);
  while (!deliveries.empty()) {
    const pg::Scratch scratch;
    const int64_t id = deliveries.front().destination;
    const std::span<const Delivery> own(deliveries.begin(),
                                        std::ranges::upper_bound(deliveries, id, {}, &Delivery::destination));
    deliveries = deliveries.subspan(own.size());
    if (own.front().message == nullptr) continue;
    const bool is_changing = workflows.is_changing(id);
    const Workflow destination = workflows.find(id).value();
    if ((is_changing || destination.get(flow::kSuspended)) && may_await_any(id, own)) {
      wakes.add(id, destination.get(flow::kQueue));
    } else {
      // It may yet suspend before this commits, with a wake row of its own that no claim can resolve until then.
      entry::wake_claimer(destination.get(flow::kQueue));
    }
  }
}

// Returns the destinations of the messages that no workflow has received or is there to receive.
pg::Vector<Text> deliver(std::span<const Message> messages, bool to_forks) {
  Workflows workflows(pg::Access::write);
  pg::Vector<Delivery> deliveries = address(workflows, messages, to_forks);
  reach_destinations(workflows, deliveries);
  const Instant now = pg::now();
  Messages table(pg::Access::write);
  pg::Vector<bool> is_in_time(messages.size(), false);
  for (const Delivery& delivery : deliveries) {
    pg::check_interrupts();
    if (delivery.message == nullptr) continue;
    const bool was_received = store(table, delivery, now);
    if (was_received || delivery.finds_active) is_in_time[delivery.message - messages.data()] = true;
  }
  table.flush();
  wake_receivers(workflows, {deliveries.data(), deliveries.size()});
  pg::Vector<Text> settled;
  for (size_t i = 0; i < messages.size(); ++i) {
    if (!is_in_time[i]) settled.push_back(messages[i].workflow_id);
  }
  return settled;
}

void record_send(Step& step, const pg::Vector<Text>& settled) {
  if (settled.empty()) return step.record(builtin::kSend);
  pg::JsonBuilder output;
  output.open_array();
  for (const Text workflow_id : settled) output.add(workflow_id);
  step.record_output(builtin::kSend, output.close().finish());
}

pg::Vector<Text> replay_send(const pg::Row& recorded) {
  static pg::Statement list("SELECT jsonb_array_elements_text($1)");
  pg::Vector<Text> settled;
  if (const std::optional<Json> output = recorded.get(step::kOutput)) {
    for (const pg::Record& row : list.run(*output)) settled.push_back(row.get<std::optional<Text>>(0).value_or(""));
  }
  return settled;
}

bool finds_unread(const Workflow& workflow, Text topic, const shmem::Reading& reading) {
  Messages table(pg::Access::read);
  shmem::Cursor unread(table, reading);
  unread.add_short_lane(kUnreadPlaces, unread_lane(workflow.id(), topic));
  return unread.next() != nullptr;
}

// For a transaction that receives many. What it has received is not dead yet, so it would earn a short lane no hints.
void help_next_receive(Messages& table, const Place& received) {
  if (!shmem::Cursor::is_known(table, received.lane)) {
    pg::Vector<pg::PlacedTid, 8> passed;
    const bool is_short = table.read_places(message::kByUnread, PlaceKey::before(received.lane), received.encode(),
                                            kEntriesWorthHinting, passed);
    if (!is_short) shmem::Cursor::make_known(table, received.lane);
    return;
  }
  // Readers skip only a long run in one span, so this keeps each message from becoming a span of its own.
  const LaneId lane{table.storage_id(), received.lane};
  const Span rest{received.position.next(), Position::last()};
  shmem::with_hints(shmem::stripe_of(lane), [&](HintStore& hints) { hints.note_write(lane, received.track, rest); });
}

void remove_messages(const Workflow& workflow, int32_t round, FunctionRef<bool(const pg::Row&)> condition) {
  pg::OpenTable table(message::table, pg::Access::write);
  table.scan(message::kPrimaryKey, {.equal = {workflow.value(flow::kId), pg::to_value(round)}}, [&](pg::Row& row) {
    if (condition(row)) table.remove(row);
    return true;
  });
}

}  // namespace

pg::Vector<Text> send(std::span<const Message> messages, bool to_forks, std::optional<StepRef> as_step) {
  refuse_repeated_keys(messages);
  if (!as_step) return deliver(messages, to_forks);
  Step step(*as_step);
  if (const std::optional<pg::Row> recorded = step.replay(builtin::kSend)) return replay_send(*recorded);
  pg::Vector<Text> settled = deliver(messages, to_forks);
  record_send(step, settled);
  return settled;
}

bool has_message(const Workflow& workflow, Text topic) { return finds_unread(workflow, topic, {}); }

bool may_have_message(const Workflow& workflow, Text topic) {
  return finds_unread(workflow, topic, {.uncommitted = true});
}

std::optional<Json> consume_message(Step& step, Text topic, Instant deadline) {
  Messages table(pg::Access::write);
  std::optional<shmem::Cursor> unread(std::in_place, table, shmem::Reading{});
  unread->add_short_lane(kUnreadPlaces, unread_lane(step.workflow().id(), topic));
  pg::Sighting* oldest = unread->next();
  // A sender numbers its message before it reads the clock, so a late one can come before one that is in time.
  while (oldest != nullptr && oldest->row.get(message::kSentAt) > deadline) oldest = unread->next();
  if (oldest == nullptr) return std::nullopt;
  pg::Row& row = oldest->row;
  const Place place = row.get(message::kUnreadPlace).value();
  const Json body = pg::detached(row.get(message::kMessage));
  row.set(message::kConsumedRound, step.workflow().get(flow::kRound));
  row.set(message::kConsumedStep, step.step_id());
  row.set(message::kConsumedAt, step.now());
  row.set(message::kUnreadPlace, std::nullopt);
  table.update(row);
  unread->took();
  const bool has_received_before = unread->passed_own_departure();
  unread.reset();
  if (has_received_before) help_next_receive(table, place);
  return body;
}

void forget_consumed_messages(const Workflow& workflow) {
  remove_messages(workflow, workflow.get(flow::kRound),
                  [](const pg::Row& row) { return !row.has(message::kIdempotencyKey); });
}

void restore_messages_from(const Workflow& workflow, int32_t cut) {
  Messages table(pg::Access::write);
  table.scan(message::kPrimaryKey, {.equal = {workflow.value(flow::kId), workflow.value(flow::kRound)}},
             [&](pg::Row& row) {
               if (row.get(message::kConsumedStep) < cut) return true;
               mark_unread(row);
               table.update(row);
               return true;
             });
}

void drop_unread_messages(const Workflow& workflow) {
  remove_messages(workflow, kUnread, [](const pg::Row& /*row*/) { return true; });
}

}  // namespace capstan::workflow
