// The runs of SQL schedules, which are jobs in a queue of their own.
#pragma once

#include "access/run_as.hpp"
#include "queue/store/schedule_runs.hpp"
#include "schedule/store.hpp"

namespace capstan::schedule {

using queue::kSqlQueue;

// Gives the queue its settings, unless it has some.
void prepare_sql_queue();

struct SqlRun {
  pg::Text schedule;
  pg::Text sql;
  access::RunAs role;
  bool may_overlap = false;
  bool retries_errors = false;
};

// What the job is to run, as its schedule stands now. Nothing, unless a tick or a trigger of a SQL schedule made it.
std::optional<SqlRun> sql_run_of(JobId job);

// The roles of the SQL schedules that have a tick in (after, until].
pg::Vector<access::RunAs> roles_due(Instant after, Instant until);

}  // namespace capstan::schedule
