// The zones of the queue's places. They are stored, so a number is never changed or used again.
#pragma once

#include "core/place.hpp"

namespace capstan::queue::zone {

// In capstan.entry.
inline constexpr Zone kUnkeyedJobs = 1 | kByPriority;
inline constexpr Zone kKeyedJobs = 2 | kByPriority;
inline constexpr Zone kJobsByPartition = 3 | kByPriority | kByPartition;
inline constexpr Zone kUnkeyedWorkflows = 4 | kByPriority | kByOwner;
inline constexpr Zone kKeyedWorkflows = 5 | kByPriority | kByOwner;
inline constexpr Zone kWorkflowsByPartition = 6 | kByPriority | kByOwner | kByPartition;
inline constexpr Zone kLeases = 7 | kByOwner;
inline constexpr Zone kTimers = 8 | kByOwner;
inline constexpr Zone kDead = 9;
inline constexpr Zone kDone = 10;
inline constexpr Zone kLapsed = 11;
inline constexpr Zone kPartitionLines = 12;
// These three are for entries that have an order key. The "partition" of their tracks is the line.
inline constexpr Zone kJobsByLine = 16 | kByPriority | kByPartition;
inline constexpr Zone kWorkflowsByLine = 17 | kByPriority | kByOwner | kByPartition;
inline constexpr Zone kLeasedInLine = 18;
// In capstan.key_hold too.
inline constexpr Zone kDedupKeys = 13;
inline constexpr Zone kBatchMembers = 14;

// In capstan.rate_ledger.
inline constexpr Zone kLedger = 1;
// In capstan.batch_change and capstan.job_review.
inline constexpr Zone kNotes = 15;
// In every table whose rows are deleted when their time comes.
inline constexpr Zone kTimedRows = 31;

}  // namespace capstan::queue::zone
