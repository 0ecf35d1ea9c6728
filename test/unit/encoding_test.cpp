#include <gtest/gtest.h>

#include <boost/algorithm/hex.hpp>
#include <random>

#include "core/error.hpp"
#include "core/lease.hpp"
#include "core/place.hpp"

namespace capstan {
namespace {

std::string hex(Bytes bytes) {
  std::string text;
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

TEST(Place, HasItsStoredEncoding) {
  const Place place{Lane::of(3 | kByPartition | kByPriority, 0xaa), {.partition = 0xbb, .priority = 1}, {{-1}, 2}};
  EXPECT_EQ(hex(place.encode().bytes()),
            "a3"
            "00000000000000aa"
            "00000000000000bb"
            "7ffffffe"
            "7fffffffffffffff"
            "8000000000000002");
  EXPECT_EQ(mix(2, 3), 0x3c6ef372fe94f82dU);
}

TEST(Place, DecodesToItselfAndSortsInClaimOrder) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto pick = [&]<class T>(T /*type*/) {
    const std::array<T, 5> values{std::numeric_limits<T>::min(), -1, 0, 1, std::numeric_limits<T>::max()};
    return values.at(random() % values.size());
  };
  const Lane lane = Lane::of(1 | kByOwner | kByPriority, 5, 6);
  const auto any_place = [&] {
    return Place{lane, {.owner = 9, .priority = pick(0)}, {{pick(int64_t{})}, pick(int64_t{})}};
  };
  for (int i = 0; i < 2000; ++i) {
    const Place left = any_place();
    const Place right = any_place();
    ASSERT_EQ(Place::decode(left.encode().bytes()), left);
    const bool is_first = left.track.priority != right.track.priority ? left.track.priority > right.track.priority
                                                                      : left.position < right.position;
    ASSERT_EQ(hex(left.encode().bytes()) < hex(right.encode().bytes()), is_first);
    ASSERT_LT(hex(PlaceKey::before(lane).bytes()), hex(left.encode().bytes()));
    ASSERT_LT(hex(left.encode().bytes()), hex(PlaceKey::after(lane, left.track).bytes()));
  }
}

TEST(Place, RefusesAKeyOfTheWrongLength) {
  const PlaceKey key = Place{Lane::of(1), {}, {}}.encode();
  EXPECT_THROW(Place::decode(key.bytes().first(key.bytes().size() - 1)), Error);
  EXPECT_THROW(Place::decode({}), Error);
}

TEST(Lease, KeepsALargeIdAndItsSecret) {
  const Lease lease{(int64_t{1} << 62) + 1, -2};
  EXPECT_EQ(hex(lease.encode()), "fffffffffffffffe4000000000000001");
  EXPECT_EQ(Lease::decode(lease.encode().data()), lease);
}

}  // namespace
}  // namespace capstan
