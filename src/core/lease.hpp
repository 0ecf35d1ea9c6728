// A lease as users see it: a uuid made of its entry's id and a random secret.
#pragma once

#include <array>
#include <boost/endian/conversion.hpp>
#include <compare>
#include <cstdint>

namespace capstan {

using JobId = int64_t;
using Uuid = std::array<unsigned char, 16>;

struct Lease {
  JobId id = 0;
  int64_t secret = 0;

  // The secret comes first, so that leases differ from their first digit on.
  [[nodiscard]] Uuid encode() const {
    Uuid uuid{};
    boost::endian::store_big_s64(uuid.data(), secret);
    boost::endian::store_big_s64(uuid.data() + 8, id);
    return uuid;
  }

  static Lease decode(const unsigned char* uuid) {
    return {.id = boost::endian::load_big_s64(uuid + 8), .secret = boost::endian::load_big_s64(uuid)};
  }

  friend auto operator<=>(const Lease&, const Lease&) = default;
};

}  // namespace capstan
