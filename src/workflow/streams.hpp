// Streams: the numbered sequences of values that a workflow publishes.
#pragma once

#include "workflow/cut.hpp"
#include "workflow/steps.hpp"

namespace capstan::workflow {

int64_t write_stream(StepRef at, Text key, Json value, bool inside_step);
void close_stream(StepRef at, Text key);

// Gets an offset, and either its value or, at the end of the stream, none.
using StreamReader = FunctionRef<void(int64_t offset, std::optional<Json> value)>;
// Returns whether there was anything to read.
bool read_stream(Text workflow_id, Text key, int64_t from_offset, int32_t max_entries, StreamReader read);

void reopen_streams(const Workflow& workflow);
void copy_streams(const Workflow& source, Cut cut, const Workflow& fork);

}  // namespace capstan::workflow
