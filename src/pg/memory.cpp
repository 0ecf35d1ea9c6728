#include "pg/server.hpp"

extern "C" {
#include <utils/memutils.h>
}

namespace capstan::pg {

MemoryContextData* current_memory() { return CurrentMemoryContext; }

void* allocate(MemoryContextData* memory, size_t size) {
  if (!AllocHugeSizeIsValid(size)) throw std::bad_alloc();
  void* pointer = MemoryContextAllocExtended(memory, size, MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM);
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

void deallocate(void* pointer) { pfree(pointer); }

void keep_freed_memory() {
  // glibc returns the top of the heap to the kernel at every free, until it has seen a block this large freed.
  // A batch would otherwise fault all its pages in again.
  constexpr size_t kWorkingSet = size_t{1} << 20U;
  deallocate(allocate(CurrentMemoryContext, kWorkingSet));
}

Scratch::Scratch()
    : outer_(CurrentMemoryContext), inner_(guard([] {
        return AllocSetContextCreate(CurrentMemoryContext, "pg_capstan scratch", ALLOCSET_DEFAULT_SIZES);
      })) {
  MemoryContextSwitchTo(inner_);
}

Scratch::~Scratch() {
  MemoryContextSwitchTo(outer_);
  // An abort may still need what is in here, and deletes the parent afterwards.
  if (std::uncaught_exceptions() == 0) MemoryContextDelete(inner_);
}

}  // namespace capstan::pg
