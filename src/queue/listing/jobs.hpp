// Going through a queue's jobs by state.
#pragma once

#include <string>

#include "queue/listing/filter.hpp"
#include "queue/listing/walk.hpp"

namespace capstan::queue {

// In the order of kAllStates.
inline constexpr std::array<Text, 4> kStateNames = {"pending", "processing", "dead", "done"};
inline constexpr std::array kAllStates = {State::pending, State::processing, State::dead, State::done};
Text name_of(State state);

struct JobSearch {
  Text queue;
  pg::Vector<State> states;
  Filter filter = {};
  // For dead and done jobs. Forward leaves out those that have finished since the first call, so that it ends.
  pg::Direction finished = pg::Direction::backward;

  // For a Walk.
  [[nodiscard]] std::string identity() const;
  [[nodiscard]] bool has(State state) const;
  [[nodiscard]] bool matches(const Entry& row) const;
};

// Offers each job that matches, once for each consumer group. `take` says whether it counts.
void walk_jobs(const JobSearch& search, Walk& walk, FunctionRef<bool(const Entry&)> take);

}  // namespace capstan::queue
