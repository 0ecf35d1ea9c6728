#include "pg/process/xid_status.hpp"

#include <string_view>

#include "pg/server.hpp"

extern "C" {
#include <access/transam.h>
#include <utils/builtins.h>
#include <utils/xid8.h>
}

namespace capstan::pg {

XidStatus status_of(Xid xid) {
  if (is_running(xid)) return XidStatus::running;
  // Unlike TransactionIdDidCommit, this is safe for an id of any age.
  return guard([&] {
    alignas(FunctionCallInfoBaseData) std::array<char, SizeForFunctionCallInfo(1)> memory{};
    auto* call = reinterpret_cast<FunctionCallInfo>(memory.data());
    call->nargs = 1;
    call->args[0].value = FullTransactionIdGetDatum(FullTransactionIdFromU64(xid));
    auto* status = reinterpret_cast<text*>(DatumGetPointer(pg_xact_status(call)));
    if (call->isnull) return XidStatus::forgotten;
    const bool has_committed = std::string_view(VARDATA(status), VARSIZE(status) - VARHDRSZ) == "committed";
    pfree(status);
    return has_committed ? XidStatus::committed : XidStatus::aborted;
  });
}

bool has_begun_to_abort(Xid xid) {
  return guard([&] { return TransactionIdDidAbort(static_cast<TransactionId>(xid)); });
}

}  // namespace capstan::pg
