// A place is an index key: lane | track | position, encoded so that bytes sort as the values do.
// A lane is what one reader wants, such as a queue's waiting jobs. Within it, each track is sorted by time.
// The encoding is stored in tables and must never change.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "core/time.hpp"

namespace capstan {

using Bytes = std::span<const unsigned char>;

struct Position {
  Instant at;
  int64_t id = 0;

  static constexpr Position first_at(Instant at) { return {at, std::numeric_limits<int64_t>::min()}; }
  static constexpr Position last_at(Instant at) { return {at, std::numeric_limits<int64_t>::max()}; }
  static constexpr Position first() { return first_at(Instant::minus_infinity()); }
  static constexpr Position last() { return last_at(Instant::infinity()); }

  // Undefined for last() and first() respectively.
  [[nodiscard]] constexpr Position next() const {
    return *this == last_at(at) ? first_at({at.micros + 1}) : Position{at, id + 1};
  }
  [[nodiscard]] constexpr Position previous() const {
    return *this == first_at(at) ? last_at({at.micros - 1}) : Position{at, id - 1};
  }

  friend constexpr auto operator<=>(const Position&, const Position&) = default;
};

// Only the fields that the lane's zone names are stored; the others must be zero.
struct Track {
  uint64_t partition = 0;
  uint64_t owner = 0;
  int32_t priority = 0;  // higher ones sort first

  friend constexpr bool operator==(const Track&, const Track&) = default;
  // As the index sorts them.
  friend constexpr std::strong_ordering operator<=>(const Track& left, const Track& right) {
    if (left.partition != right.partition) return left.partition <=> right.partition;
    return left.owner != right.owner ? left.owner <=> right.owner : right.priority <=> left.priority;
  }
};

// A place's first byte: a number below 32 that is unique within its table, and the fields of its tracks.
using Zone = uint8_t;
inline constexpr Zone kByPartition = 0x80;
inline constexpr Zone kByOwner = 0x40;
inline constexpr Zone kByPriority = 0x20;

// All lanes of a zone must have the same number of words.
struct Lane {
  uint64_t subject = 0;
  uint64_t detail = 0;
  Zone zone = 0;
  uint8_t words = 0;

  static constexpr Lane of(Zone zone) { return {0, 0, zone, 0}; }
  static constexpr Lane of(Zone zone, uint64_t subject) { return {subject, 0, zone, 1}; }
  static constexpr Lane of(Zone zone, uint64_t subject, uint64_t detail) { return {subject, detail, zone, 2}; }

  friend constexpr auto operator<=>(const Lane&, const Lane&) = default;
};

class PlaceKey {
 public:
  static constexpr size_t kCapacity = 56;

  [[nodiscard]] Bytes bytes() const { return {bytes_.data(), size_}; }

  // Bounds that enclose every place of a lane; with fewer words than its zone has, of several lanes.
  static PlaceKey before(const Lane& lane);
  static PlaceKey after(const Lane& lane);
  static PlaceKey after(const Lane& lane, const Track& track);

 private:
  friend struct Place;
  void append_word(uint64_t word);
  void append(const Lane& lane, const Track& track);
  void pad();

  std::array<unsigned char, kCapacity> bytes_{};
  uint8_t size_ = 0;
};

struct Place {
  Lane lane;
  Track track;
  Position position;

  [[nodiscard]] PlaceKey encode() const;
  static Place decode(Bytes key);

  friend constexpr bool operator==(const Place&, const Place&) = default;
};

// Combines two hashes into one. Results are stored.
constexpr uint64_t mix(uint64_t left, uint64_t right) { return left * 0x9e3779b97f4a7c15U + right; }

// Subjects that agree in these bits have their hints behind one lock, so readers see changes to them in order.
inline constexpr uint64_t kSubjectFamily = 0xffff;
// A subject for a part of another, in the same family. Results are stored.
constexpr uint64_t subject_within(uint64_t subject, uint64_t part) {
  return (mix(subject, part) & ~kSubjectFamily) | (subject & kSubjectFamily);
}

}  // namespace capstan
