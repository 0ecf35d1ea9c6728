// How a transaction or subtransaction has ended.
#pragma once

#include "pg/process/transaction.hpp"

namespace capstan::pg {

// A prepared transaction is running. The server forgets an outcome once no row can need it.
enum class XidStatus { running, committed, aborted, forgotten };

XidStatus status_of(Xid xid);

// For a transaction that was open a moment ago. Its rows can look dead while it still counts as running.
bool has_begun_to_abort(Xid xid);

}  // namespace capstan::pg
