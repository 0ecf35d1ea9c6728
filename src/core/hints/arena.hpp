// An allocator over a block of memory that each process maps at another address, or over the heap.
#pragma once

#include <boost/interprocess/mem_algo/rbtree_best_fit.hpp>
#include <boost/interprocess/offset_ptr.hpp>
#include <boost/interprocess/sync/mutex_family.hpp>
#include <new>

namespace capstan {

template <class T>
using OffsetPtr = boost::interprocess::offset_ptr<T>;

// Manages the bytes that follow it.
using Arena = boost::interprocess::rbtree_best_fit<boost::interprocess::null_mutex_family>;

struct ExactBlocks {
  static constexpr size_t size_for(size_t bytes) { return bytes; }
};

// Where blocks of many sizes come and go, whole slots keep the memory from filling with holes too small to use.
inline constexpr size_t kSlotSize = 256;
struct WholeSlots {
  static constexpr size_t size_for(size_t bytes) {
    return (bytes + Arena::PayloadPerAllocation + kSlotSize - 1) / kSlotSize * kSlotSize - Arena::PayloadPerAllocation;
  }
};

template <class T, class Blocks = ExactBlocks>
class ArenaAllocator {
 public:
  using value_type = T;
  using pointer = OffsetPtr<T>;

  // Null means the heap.
  explicit ArenaAllocator(Arena* arena) : arena_(arena) {}
  template <class Other>
  ArenaAllocator(const ArenaAllocator<Other, Blocks>& other) : arena_(other.arena()) {}

  pointer allocate(size_t count) {
    void* memory = arena_ ? arena_->allocate(Blocks::size_for(count * sizeof(T))) : ::operator new(count * sizeof(T));
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<T*>(memory);
  }

  void deallocate(const pointer& memory, size_t /*count*/) {
    if (arena_) {
      arena_->deallocate(memory.get());
    } else {
      ::operator delete(memory.get());
    }
  }

  [[nodiscard]] Arena* arena() const { return arena_.get(); }

  friend bool operator==(const ArenaAllocator& left, const ArenaAllocator& right) {
    return left.arena() == right.arena();
  }

 private:
  OffsetPtr<Arena> arena_;
};

template <class T>
using SlotAllocator = ArenaAllocator<T, WholeSlots>;

}  // namespace capstan
