// Arguments that several of the workflow entry points take.
#pragma once

#include "pg/call/call.hpp"
#include "queue/store/check_queue.hpp"
#include "workflow/step/locking.hpp"
#include "workflow/wait/waits.hpp"

namespace capstan::workflow {

using queue::check_key;
using queue::check_name;
using queue::check_payload;
using queue::check_queue;
using queue::optional;
using queue::required;

void check_attributes(Text argument, Json value);

// Each takes the next arguments of the call.
StepRef required_step(pg::Call& call);
std::optional<StepRef> optional_step(pg::Call& call, Text lease_argument);
pg::Vector<Text> required_ids(pg::Call& call);
Quorum quorum_of(pg::Call& call, const pg::Vector<Text>& workflow_ids);
Duration wait_of(pg::Call& call);

template <class T>
std::span<const T> span_of(const pg::Vector<T>& items) {
  return {items.data(), items.size()};
}

inline Reach reach_of(pg::Call& call) {
  return call.defaulted("children", false) ? Reach::with_descendants : Reach::named;
}

}  // namespace capstan::workflow
