// Binding queues to patterns of topics, and publishing to them.
#pragma once

#include "queue/enqueue/enqueue.hpp"

namespace capstan::queue {

void check_topic(Text argument, Text value);
void check_pattern(Text argument, Text value);

// Each returns whether it changed anything.
bool bind_topic(Text pattern, Text queue);
bool unbind_topic(Text pattern, Text queue);
// The caller holds the queue's settings lock.
void unbind_all(Text queue);

// In order, each once.
pg::Vector<Text> queues_bound_to(Text topic);

// The options name no queue.
void publish(Text topic, std::span<const Text> queues, Options options, const Item& item,
             FunctionRef<void(Text queue, JobId id)> visit);

}  // namespace capstan::queue
