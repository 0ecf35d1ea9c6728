// A process that runs handlers and schedules' SQL, for one role in one database.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/lease.hpp"

namespace capstan::handler {

// The name under which it holds leases.
inline constexpr std::string_view kWorkerPrefix = "capstan.sql:";
std::string worker_name(int32_t pid);

// In such a process, while users' code runs.
std::optional<Lease> lease_in_hand();

}  // namespace capstan::handler
