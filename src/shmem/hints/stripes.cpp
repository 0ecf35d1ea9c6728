#include "shmem/hints/stripes.hpp"

#include <algorithm>
#include <ctime>

#include "pg/catalog/settings.hpp"
#include "pg/process/shared_memory.hpp"

namespace capstan::shmem {
namespace {

constexpr size_t kSmallestStripe = size_t{2} << 20U;
constexpr size_t kCacheLine = 128;

// The stores follow it.
struct alignas(kCacheLine) Layout {
  size_t stripes;
  size_t bytes_each;

  [[nodiscard]] void* store(size_t stripe) {
    return static_cast<char*>(static_cast<void*>(this + 1)) + stripe * bytes_each;
  }
};

void format(void* memory, size_t size) {
  const size_t stripes = std::clamp<size_t>(size / kSmallestStripe, 1, pg::SharedRegion::kLocks);
  auto* layout = new (memory) Layout{stripes, (size - sizeof(Layout)) / stripes / kCacheLine * kCacheLine};
  for (size_t stripe = 0; stripe < stripes; ++stripe) HintStore::format(layout->store(stripe), layout->bytes_each);
}

pg::SharedRegion& region() {
  static pg::SharedRegion hints("pg_capstan hints", pg::hint_memory(), format);
  return hints;
}

Layout& layout() { return *static_cast<Layout*>(region().memory()); }

}  // namespace

size_t stripe_count() { return layout().stripes; }

Stripe stripe_of(uint64_t storage, uint64_t subject) {
  constexpr unsigned kHalf = 32;
  // Only the upper half of a product depends on all the bits of its factors.
  return Stripe{(mix(storage + (subject & kSubjectFamily), 0) >> kHalf) * stripe_count() >> kHalf};
}

Stripe stripe_of(const LaneId& id, const Track& track) {
  return stripe_of(id.storage, id.lane.words > 0 ? id.lane.subject : track.owner ^ track.partition);
}

void with_hints(Stripe stripe, FunctionRef<void(HintStore&)> body) {
  const auto number = static_cast<size_t>(stripe);
  HintStore store(layout().store(number), std::time(nullptr));
  const pg::SharedRegion::Lock lock(region(), number);
  body(store);
}

void with_each_stripe(FunctionRef<void(HintStore&)> body) {
  for (size_t stripe = 0; stripe < stripe_count(); ++stripe) with_hints(Stripe{stripe}, body);
}

HintStore::Usage hint_usage() {
  HintStore::Usage sum;
  with_each_stripe([&](HintStore& hints) {
    const HintStore::Usage usage = hints.usage();
    sum.used += usage.used;
    sum.total += usage.total;
    sum.evictions += usage.evictions;
    sum.foldings += usage.foldings;
    if (const auto seconds = usage.seconds_since_shortage)
      sum.seconds_since_shortage = std::min(*seconds, sum.seconds_since_shortage.value_or(*seconds));
  });
  return sum;
}

}  // namespace capstan::shmem
