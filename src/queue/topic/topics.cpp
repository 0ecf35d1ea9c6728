#include "queue/topic/topics.hpp"

#include <algorithm>

#include "access/reach.hpp"
#include "core/topic.hpp"
#include "pg/value/json.hpp"
#include "queue/store/locks.hpp"
#include "schema/topic_binding.hpp"

namespace capstan::queue {
namespace {

namespace binding = schema::topic_binding;

void refuse_fault(Text argument, Text value, std::optional<Text> fault) {
  if (!fault) return;
  throw Error(sqlstate::kInvalidValue, concat(argument, " ", pg::quoted(value), " ", *fault), {},
              "Words are separated by dots. In a pattern, * is one word and # is any number of them.");
}

std::optional<pg::Row> lock_binding(pg::OpenTable& bindings, Text pattern, Text queue) {
  pg::lock_until_end(settings_lock(queue), pg::Sharing::exclusive);
  return bindings.find(binding::kPrimaryKey,
                       {pg::to_value(literal_prefix(pattern)), pg::to_value(pattern), pg::to_value(queue)});
}

Json with_topic(std::optional<Json> metadata, Text topic) {
  if (metadata && !pg::is_json_object(*metadata))
    throw Error(sqlstate::kInvalidValue, "metadata must be a JSON object, since the topic is added to it");
  pg::JsonBuilder merged;
  merged.open_object();
  if (metadata) merged.add_members_of(*metadata);
  return merged.key("topic").add(topic).close().finish();
}

}  // namespace

void check_topic(Text argument, Text value) {
  check_name(argument, value);
  refuse_fault(argument, value, topic_fault(value));
}

void check_pattern(Text argument, Text value) {
  check_name(argument, value);
  refuse_fault(argument, value, pattern_fault(value));
}

bool bind_topic(Text pattern, Text queue) {
  pg::OpenTable bindings(binding::table, pg::Access::write);
  if (lock_binding(bindings, pattern, queue)) return false;
  pg::Row row;
  row.set(binding::kPrefix, literal_prefix(pattern));
  row.set(binding::kPattern, pattern);
  row.set(binding::kQueue, queue);
  bindings.insert(row);
  return true;
}

bool unbind_topic(Text pattern, Text queue) {
  pg::OpenTable bindings(binding::table, pg::Access::write);
  const std::optional<pg::Row> row = lock_binding(bindings, pattern, queue);
  if (row) bindings.remove(*row);
  return row.has_value();
}

void unbind_all(Text queue) {
  pg::OpenTable bindings(binding::table, pg::Access::write);
  bindings.scan(binding::kPrimaryKey, {}, [&](pg::Row& row) {
    if (row.get(binding::kQueue) == queue) bindings.remove(row);
    row.discard();
    return true;
  });
}

pg::Vector<Text> queues_bound_to(Text topic) {
  pg::Vector<Text> queues;
  pg::OpenTable bindings(binding::table, pg::Access::read);
  const pg::Moment moment;
  const auto consider = [&](pg::Row& row) {
    if (topic_matches(row.get(binding::kPattern), topic)) queues.push_back(pg::copy_text(row.get(binding::kQueue)));
    row.discard();
    return true;
  };
  for (size_t length = 0; length <= topic.size(); ++length) {
    if (length != 0 && length != topic.size() && topic[length] != '.') continue;
    bindings.scan(binding::kPrimaryKey, {.equal = {pg::to_value(topic.substr(0, length))}, .as_of = &moment}, consider);
  }
  std::ranges::sort(queues);
  queues.erase(std::unique(queues.begin(), queues.end()), queues.end());
  return queues;
}

void publish(Text topic, std::span<const Text> queues, Options options, const Item& item,
             FunctionRef<void(Text queue, JobId id)> visit) {
  // A publish that could never be delivered, as on a standby, must not pass for one to nobody.
  if (queues.empty()) const pg::OpenTable writable(binding::table, pg::Access::write);
  // To leave such a queue out would lose its job without a word.
  if (!std::ranges::all_of(queues, access::reaches)) access::throw_out_of_reach();
  options.metadata = with_topic(options.metadata, topic);
  for (const Text queue : queues) {
    const pg::Scratch scratch;
    options.queue = queue;
    visit(queue, enqueue(options, item));
  }
}

}  // namespace capstan::queue
