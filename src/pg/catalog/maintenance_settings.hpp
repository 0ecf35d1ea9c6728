// The settings of the background worker.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/time.hpp"

namespace capstan::pg {

void define_maintenance_settings();

bool maintenance_enabled();
Duration stats_interval();  // zero for never
int32_t schedule_history();
size_t max_sql_workers();

}  // namespace capstan::pg
