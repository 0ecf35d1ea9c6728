// The arguments that say which jobs an action is for. NULL, which a query that found nothing gives, is not "all".
#pragma once

#include "queue/listing/jobs.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {

inline Filter filter_selector(pg::Call& call, Kind kind) {
  if (call.peek("filter").is_null)
    throw Error(sqlstate::kNullArgument, "filter must not be null", {}, "To act on all, pass '{}'.");
  return parse_filter(call.required<Json>("filter"), kind);
}

inline pg::Vector<State> states_selector(pg::Call& call) {
  pg::Vector<State> states;
  for (const Text name : call.required<pg::Vector<Text>>("states")) {
    const State state = kAllStates.at(choose_among("states", name, kStateNames));
    if (std::ranges::count(states, state) == 0) states.push_back(state);
  }
  return states;
}

}  // namespace capstan::queue
