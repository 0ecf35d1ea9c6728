#include "shmem/wait/interest.hpp"

#include <array>
#include <atomic>
#include <new>

#include "core/place.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/process/shared_memory.hpp"

namespace capstan::shmem {
namespace {

// Ids are drawn in sequence, so those in use at one time seldom share a slot.
constexpr uint64_t kSlots = 65536;
using Slots = std::array<std::atomic<uint32_t>, kSlots>;

std::atomic<uint32_t>& slot_of(int64_t id) {
  static const pg::SharedRegion region("pg_capstan interest", sizeof(Slots),
                                       [](void* memory, size_t /*size*/) { new (memory) Slots; });
  return (*static_cast<Slots*>(region.memory()))[static_cast<uint64_t>(id) % kSlots];
}

// Never zero, which is an empty slot.
uint32_t stamp_of(int64_t id) {
  const uint64_t place = mix(pg::installation().database, pg::installation().extension);
  return static_cast<uint32_t>(mix(mix(place, static_cast<uint64_t>(id) / kSlots), 0) >> 32U) | 1U;
}

}  // namespace

void note_interest(int64_t id) { slot_of(id).store(stamp_of(id)); }

bool has_interest(int64_t id) {
  const uint32_t stamp = slot_of(id).load();
  return stamp != 0 && stamp == stamp_of(id);
}

}  // namespace capstan::shmem
