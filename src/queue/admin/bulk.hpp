// Acting on all the jobs that match, a step at a time.
#pragma once

#include "queue/listing/jobs.hpp"
#include "queue/listing/step.hpp"

namespace capstan::queue {

// What is not given stays.
struct JobChanges {
  bool run_now = false;
  std::optional<int32_t> priority;
  std::optional<int32_t> max_attempts;
  std::optional<Duration> lease_duration;
  std::optional<Duration> dead_retention;
  std::optional<Duration> done_retention;
  std::optional<Text> to_queue;
};

// Each counts a job once for each consumer group.
StepResult cancel_all(const JobSearch& search, bool keep, const BulkStep& step);
StepResult purge_all(const JobSearch& search, const BulkStep& step);
StepResult redrive_all(Text queue, const Filter& filter, std::optional<Text> to_queue, const BulkStep& step);
// Counts only the jobs that it changes.
StepResult update_all(const JobSearch& search, const JobChanges& changes, const BulkStep& step);

}  // namespace capstan::queue
