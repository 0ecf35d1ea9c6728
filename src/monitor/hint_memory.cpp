// The entry point of hint_memory.sql.
#include "pg/call/call.hpp"
#include "shmem/hints/stripes.hpp"

namespace capstan::monitor {

CAPSTAN_FUNCTION(read_hint_memory) {
  const HintStore::Usage usage = shmem::hint_usage();
  call.returns_row(static_cast<int64_t>(usage.used), static_cast<int64_t>(usage.total), usage.seconds_since_shortage);
}

}  // namespace capstan::monitor
