// Containers and scopes over the server's memory contexts.
#pragma once

// GCC cannot see that a small_vector which is moved from its inline storage is no longer than that storage.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#include <boost/container/small_vector.hpp>
#pragma GCC diagnostic pop

#include <cstddef>

#include "core/function_ref.hpp"

struct MemoryContextData;

namespace capstan::pg {

MemoryContextData* current_memory();
void* allocate(MemoryContextData* memory, size_t size);
void deallocate(void* pointer);
// Once per process.
void keep_freed_memory();

// Allocates in the context that was current when it was made, so a container may grow inside a Scratch scope.
template <class T>
class Allocator {
 public:
  using value_type = T;

  Allocator() = default;
  template <class Other>
  Allocator(const Allocator<Other>& other) : memory_(other.memory()) {}

  T* allocate(size_t count) { return static_cast<T*>(pg::allocate(memory_, count * sizeof(T))); }
  void deallocate(T* pointer, size_t /*count*/) { pg::deallocate(pointer); }
  [[nodiscard]] MemoryContextData* memory() const { return memory_; }

  friend bool operator==(const Allocator&, const Allocator&) = default;

 private:
  MemoryContextData* memory_ = current_memory();
};

// Lives no longer than the call that made it.
template <class T, size_t kInline = 4>
using Vector = boost::container::small_vector<T, kInline, Allocator<T>>;

// Frees at the end of the scope whatever was allocated in it: rows, text, JSON. For the body of a long loop.
class Scratch : Pinned {
 public:
  Scratch();
  ~Scratch();

 private:
  MemoryContextData* outer_;
  MemoryContextData* inner_;
};

}  // namespace capstan::pg
