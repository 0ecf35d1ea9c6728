// Running users' SQL in a background process that is connected as their role.
#pragma once

#include <optional>

#include "core/function_ref.hpp"
#include "pg/catalog/function.hpp"
#include "pg/value/value.hpp"

namespace capstan::pg {

// Throws 22023 unless this is one or more statements that can run without a client. Any process may ask.
void check_script(Text argument, Text sql);

// Runs `code` with the role's own settings, statement_timeout included, and then its deferred triggers. Then `finish`
// runs in the same transaction, with a snapshot and free to write. Commits unless either throws.
void in_user_transaction(const char* activity, FunctionRef<void()> code, FunctionRef<void()> finish);

// These two are for that code.

// Needs a snapshot. Returns the function's result as JSON, unless that is void or NULL.
std::optional<Json> call_function(const FunctionName& function, Json argument);
// Must have no snapshot. The statements share the transaction, except where one of them ends it.
void run_script(const std::string& sql);

// Forgets settings, the role, temporary tables, cursors, prepared statements and advisory locks. Needs a transaction.
void reset_session();

}  // namespace capstan::pg
