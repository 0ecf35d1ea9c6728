// Which code a job is for, and claiming the next job that has any.
#pragma once

#include <variant>

#include "handler/store.hpp"
#include "queue/claim/claim.hpp"

namespace capstan::handler {

// A handler or a SQL schedule. It owns its memory, and so can outlive a transaction.
struct Task {
  // Tells it from the others of its database. Never zero.
  uint64_t key = 0;
  pg::RoleId role = 0;
  int32_t concurrency = 1;
  // A function, or a schedule's SQL.
  std::variant<pg::FunctionName, std::string> code;
  bool retries_errors = true;
};

// Why a job has no task.
struct Obstacle {
  std::string reason;
  bool is_permanent = false;
};

uint64_t key_of(Source source);
uint64_t key_of(const Handler& handler);

std::optional<std::string> obstacle_for(const Handler& handler);
// Whether anything may claim from it.
bool is_served(Source source);
std::variant<Task, Obstacle> route(const queue::Entry& job);

// Loads what a new process needs to route a SQL schedule's run, which would otherwise make the first one late.
void prepare_to_route_sql_runs(pg::RoleId role);

queue::Claimant claimant_for(Source source);

struct Job {
  Lease lease;
  Task task;
  bool is_retry = false;
};

// A claim cannot ask for a name, so this takes the next job and undoes that unless its task is accepted. A few jobs
// with an obstacle are moved out of the way first: put off with their attempt refunded, or else made dead.
// What raises an error has been rolled back, so the transaction can go on.
std::optional<Job> claim_next(Source source, Text worker, FunctionRef<bool(const Task&)> accept);

}  // namespace capstan::handler
