// Events: the keys whose current values a workflow publishes.
#pragma once

#include "workflow/step/steps.hpp"
#include "workflow/store/cut.hpp"

namespace capstan::workflow {

void set_event(StepRef at, Text key, Json value);
// The last value that was set by that instant.
std::optional<Json> event_as_of(const Workflow& workflow, Text key, Instant instant);
std::optional<Json> current_event(Text workflow_id, Text key);
// Whether a transaction that is still open has set it.
bool is_event_arriving(Text workflow_id, Text key);

// When it continues: each key keeps its current value, and any that a wait past its deadline has yet to be given.
void forget_replaced_events(const Workflow& workflow);
// Each goes back to its last value below the cut.
void rewind_events(const Workflow& workflow, Cut cut);
void copy_events(const Workflow& source, Cut cut, const Workflow& fork);

}  // namespace capstan::workflow
