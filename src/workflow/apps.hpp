// Moving all that an application owns to a new name.
#pragma once

#include "workflow/tables.hpp"

namespace capstan::workflow {

struct AppRename {
  Text old_app;
  Text new_app;
  bool include_unowned = false;
};

// Returns how many things it moved.
int64_t rename_app(const AppRename& rename, int32_t max_settled);

// The schedules' part of that, which they fill in when the library is loaded.
inline int64_t (*rename_app_in_schedules)(const AppRename&) = [](const AppRename&) { return int64_t{0}; };

}  // namespace capstan::workflow
