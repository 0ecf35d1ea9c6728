// Moving all that an application owns, in every feature, to a new name.
#include "access/reach.hpp"
#include "pg/call/statement.hpp"
#include "queue/store/validation.hpp"
#include "schedule/manage.hpp"
#include "workflow/admin/apps.hpp"
#include "workflow/store/versions.hpp"

namespace capstan::maintenance {

CAPSTAN_FUNCTION(app_rename) {
  static pg::Statement move_queues("UPDATE capstan.queue SET app = $2 WHERE app = $1 OR ($3 AND app IS NULL)");
  access::require_all_queues();
  const workflow::AppRename rename{queue::required(call, "old_app", queue::check_name),
                                   queue::required(call, "new_app", queue::check_name),
                                   call.defaulted("include_unowned", false)};
  if (rename.old_app == rename.new_app) throw Error(sqlstate::kInvalidValue, "new_app must differ from old_app");
  const int32_t max_rows = queue::optional(call, "max_rows", queue::check_at_least_one).value_or(10000);

  // In lock order.
  int64_t moved = workflow::move_versions(rename.old_app, rename.new_app);
  if (rename.include_unowned) moved += workflow::move_versions("", rename.new_app);
  moved += static_cast<int64_t>(move_queues.run(rename.old_app, rename.new_app, rename.include_unowned).processed);
  moved += schedule::rename_app(rename);
  call.returns(moved + workflow::rename_app(rename, max_rows));
}

}  // namespace capstan::maintenance
