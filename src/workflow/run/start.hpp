// Starting a workflow: once per id, once per key, and as its parent's step.
#pragma once

#include "workflow/run/claim.hpp"
#include "workflow/step/steps.hpp"

namespace capstan::workflow {

inline constexpr int32_t kDefaultMaxAttempts = 100;

enum class OnConflict { error, keep };
enum class IfExists { keep, error };

struct Debounce {
  Duration period;
  std::optional<Duration> max_wait;
};

// The caller has validated it.
struct StartRequest {
  Text name;
  std::optional<Json> input = {};
  std::optional<Text> workflow_id = {};
  Text queue = "default";
  int32_t priority = 0;
  std::optional<Duration> delay = {};
  std::optional<Instant> run_at = {};
  std::optional<Duration> timeout = {};
  std::optional<Instant> deadline = {};
  int32_t max_attempts = kDefaultMaxAttempts;
  std::optional<Text> partition_key = {};
  std::optional<Text> dedup_key = {};
  OnConflict on_conflict = OnConflict::error;
  IfExists if_exists = IfExists::keep;
  std::optional<Json> attributes = {};
  std::optional<Json> metadata = {};
  std::optional<Text> app = {};
  std::optional<Text> app_version = {};
  std::optional<StepRef> parent = {};
  std::optional<Text> request_id = {};
  bool graceful_timeout = false;
  std::optional<Text> schedule = {};
  std::optional<Debounce> debounce = {};
  std::optional<Text> order_key = {};
  std::optional<Text> parent_topic = {};
  // To claim it at once, if its queue allows.
  std::optional<Text> worker = {};
  std::optional<Duration> lease_duration = {};
};

struct Started {
  Text workflow_id;
  bool is_new = false;
  std::optional<Claimed> claimed = {};
};

Started start(const StartRequest& request);

// The row of a workflow that is about to be added, under a new id.
Workflow draft_workflow(const StartRequest& request, Instant now);
void count_start(const Workflow& workflow);
// Raises 22023 for a start in the future that the deadline would never let happen.
void refuse_late_start(Instant run_at, std::optional<Instant> deadline, Instant now);
[[noreturn]] void throw_id_in_use(Text workflow_id, const std::string& detail = {});

}  // namespace capstan::workflow
