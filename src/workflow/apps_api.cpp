// The entry points of apps.sql.
#include "workflow/apps.hpp"
#include "workflow/arguments.hpp"
#include "workflow/versions.hpp"

namespace capstan::workflow {

CAPSTAN_FUNCTION(app_register_version) {
  const std::optional<Text> app = optional(call, "app", check_name);
  register_version(app, required(call, "app_version", check_name));
}

CAPSTAN_FUNCTION(app_promote_version) {
  const std::optional<Text> app = optional(call, "app", check_name);
  promote_version(app, required(call, "app_version", check_name));
}

CAPSTAN_FUNCTION(app_rename) {
  const AppRename rename{required(call, "old_app", check_name), required(call, "new_app", check_name),
                         call.defaulted("include_unowned", false)};
  if (rename.old_app == rename.new_app) throw Error(sqlstate::kInvalidValue, "new_app must differ from old_app");
  call.returns(rename_app(rename, optional(call, "max_rows", queue::check_at_least_one).value_or(10000)));
}

}  // namespace capstan::workflow
