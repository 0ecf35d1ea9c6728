// What a workflow publishes: events and streams.
#pragma once

#include "workflow/steps.hpp"

namespace capstan::workflow {

void set_event(StepRef at, Text key, Json value);
std::optional<Json> current_event(Text workflow_id, Text key);
// Whether a transaction that is still open has set it.
bool is_event_arriving(Text workflow_id, Text key);

int64_t write_stream(StepRef at, Text key, Json value, bool inside_step);
void close_stream(StepRef at, Text key);

// Gets an offset, and either its value or, at the end of the stream, none.
using StreamReader = FunctionRef<void(int64_t offset, std::optional<Json> value)>;
// Returns whether there was anything to read.
bool read_stream(Text workflow_id, Text key, int64_t from_offset, int32_t max_entries, StreamReader read);

// When it continues: each key keeps its current value only.
void forget_replaced_events(const Workflow& workflow);
// Events go back to their values below the cut. Streams reopen.
void rewind_publications(const Workflow& workflow, int32_t cut);
// Copies the events and stream entries below the cut.
void copy_publications(const Workflow& source, int32_t cut, const Workflow& fork);

}  // namespace capstan::workflow
