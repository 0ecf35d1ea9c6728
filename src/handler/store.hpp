// Rows of capstan.handler.
#pragma once

#include "access/run_as.hpp"
#include "core/function_ref.hpp"
#include "pg/catalog/function.hpp"

namespace capstan::handler {

using pg::Text;

// Where jobs are claimed from. The group is empty on a queue that has none.
struct Source {
  Text queue;
  Text group;
};

struct Handler {
  Source source;
  // Empty for the handler of all other names.
  Text name;
  access::RunAs role;
  pg::FunctionName function;
  int32_t concurrency = 1;
};

std::optional<Handler> find(Source source, Text name);
bool has_handler(Source source, FunctionRef<bool(const Handler&)> matches);
void save(const Handler& handler);
bool erase(Source source, Text name);

bool uses_queue(Text queue);
// Those of the handlers, and that of the SQL schedules once there has been one.
pg::Vector<Source> all_sources();

// Notes the roles of handlers and schedules that were renamed or dropped, so that a dump names the right one.
void follow_roles();

}  // namespace capstan::handler
