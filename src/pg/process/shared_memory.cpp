#include "pg/process/shared_memory.hpp"

#include "pg/server.hpp"

extern "C" {
#include <storage/dsm.h>
#include <storage/ipc.h>
#include <storage/latch.h>
#include <storage/lwlock.h>
#include <storage/proc.h>
#include <storage/shmem.h>
#include <utils/wait_event.h>
}

namespace capstan::pg {
namespace {

// Only about 100 kB of the main segment is free for a library loaded late, so it holds no more than this.
struct Anchor {
  dsm_handle segment;
  std::array<LWLockPadded, SharedRegion::kLocks> locks;
};

// As release 0.1.0 lays it out.
struct FirstAnchor {
  dsm_handle segment;
  LWLock lock;
};

using Version = std::array<char, 32>;

// Release 0.1.0 states no version, but can do nothing without this region. If it has not made it, it now cannot.
bool shut_out_first_release() {
  constexpr dsm_handle kNoSuchSegment = UINT32_MAX;
  bool found = false;
  auto* hints = static_cast<FirstAnchor*>(ShmemInitStruct("pg_capstan hints", sizeof(FirstAnchor), &found));
  if (!found) hints->segment = kNoSuchSegment;
  return !found;
}

}  // namespace

void require_own_version_in_server() {
  const Version first = guard([] {
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    bool found = false;
    auto* version = static_cast<Version*>(ShmemInitStruct("pg_capstan version", sizeof(Version), &found));
    if (!found) strlcpy(version->data(), shut_out_first_release() ? CAPSTAN_VERSION : "0.1.0", version->size());
    LWLockRelease(AddinShmemInitLock);
    return *version;
  });
  if (strcmp(first.data(), CAPSTAN_VERSION) == 0) return;
  throw Error(sqlstate::kSchemaMismatch,
              concat("pg_capstan " CAPSTAN_VERSION " cannot run in a server that has run version ", first.data(),
                     " since it started"),
              {}, "Restart the server, and then run ALTER EXTENSION pg_capstan UPDATE in each database.");
}

SharedRegion::SharedRegion(const char* name, size_t size, void (*initialize)(void* memory, size_t size)) {
  const std::string versioned_name = concat(name, " " CAPSTAN_VERSION);
  guard([&] {
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    bool found = false;
    auto* anchor = static_cast<Anchor*>(ShmemInitStruct(versioned_name.c_str(), sizeof(Anchor), &found));
    if (!found) {
      anchor->segment = DSM_HANDLE_INVALID;
      const int tranche = LWLockNewTrancheId();
      for (LWLockPadded& padded : anchor->locks) LWLockInitialize(&padded.lock, tranche);
    }
    const bool is_new = anchor->segment == DSM_HANDLE_INVALID;
    dsm_segment* segment = is_new ? dsm_create(size, 0) : dsm_attach(anchor->segment);
    if (segment == nullptr) elog(ERROR, "could not attach to shared memory \"%s\"", name);
    memory_ = dsm_segment_address(segment);
    if (is_new) {
      initialize(memset(memory_, 0, size), size);
      dsm_pin_segment(segment);
      anchor->segment = dsm_segment_handle(segment);
    }
    LWLockRegisterTranche(anchor->locks.front().lock.tranche, name);
    dsm_pin_mapping(segment);
    locks_ = anchor->locks.data();
    LWLockRelease(AddinShmemInitLock);
  });
}

SharedRegion::Lock::Lock(const SharedRegion& region, size_t part)
    : lock_(static_cast<LWLockPadded*>(region.locks_) + part) {
  LWLockAcquire(static_cast<LWLock*>(lock_), LW_EXCLUSIVE);
}

SharedRegion::Lock::~Lock() { LWLockRelease(static_cast<LWLock*>(lock_)); }

size_t process_count() { return ProcGlobal->allProcCount; }

size_t own_process() { return MyProc - ProcGlobal->allProcs; }

void set_latch_of(size_t process) { SetLatch(&ProcGlobal->allProcs[process].procLatch); }

void sleep_on_latch(Duration timeout) {
  const int64_t milliseconds = (std::clamp<int64_t>(timeout.micros, 0, INT32_MAX) + 999) / 1000;
  guard([&] {
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
  });
}

void at_exit(void (*callback)() noexcept) {
  guard([&] {
    before_shmem_exit([](int /*code*/, Datum function) { reinterpret_cast<void (*)()>(function)(); },
                      reinterpret_cast<Datum>(callback));
  });
}

}  // namespace capstan::pg
