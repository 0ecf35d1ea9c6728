// Shared memory that needs no preloading, the lock that guards it, and latches.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/function_ref.hpp"
#include "core/time.hpp"

namespace capstan::pg {

// Each version of the library has its own shared memory, and would not hear of another's writes. So the first one that
// is used after the server starts keeps the others out. Throws if that is not this one.
void require_own_version_in_server();

// A named block that lasts until the server stops. Keep one static object per name.
class SharedRegion : Pinned {
 public:
  static constexpr size_t kLocks = 8;

  // The first process to ask makes it, with its own size, and runs `initialize` on the zeroed memory.
  // Each process maps it at another address. `initialize` must not call the server.
  SharedRegion(const char* name, size_t size, void (*initialize)(void* memory, size_t size));

  [[nodiscard]] void* memory() const { return memory_; }

  // Exclusive. While it is held nothing may call the server. A region has several, for parts that share nothing.
  class Lock : Pinned {
   public:
    explicit Lock(const SharedRegion& region, size_t part = 0);
    ~Lock();

   private:
    void* lock_;
  };

 private:
  void* locks_;
  void* memory_;
};

// Each process has a number below process_count() while it lives.
size_t process_count();
size_t own_process();
void set_latch_of(size_t process);

// Returns when this process's latch is set or the time is up. Throws on a cancel.
void sleep_on_latch(Duration timeout);

// For cleaning up after a FATAL error, which unwinds nothing. Shared regions are still mapped.
void at_exit(void (*callback)() noexcept);

}  // namespace capstan::pg
