// Dead jobs, summed up by name and cause.
#pragma once

#include <string>
#include <vector>

#include "queue/listing/jobs.hpp"

namespace capstan::queue {

struct Failure {
  std::string name;  // empty for none
  std::string cause;
  int64_t jobs = 0;
  Instant first_at = Instant::infinity();
  // When the latest one died, and its id.
  Position last = Position::first();
  std::string last_group;
};

// The most frequent first.
std::vector<Failure> sum_up_failures(const JobSearch& dead_jobs, Walk& walk);

}  // namespace capstan::queue
