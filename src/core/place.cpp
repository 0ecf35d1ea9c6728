#include "core/place.hpp"

#include <boost/endian/conversion.hpp>

#include "core/error.hpp"

namespace capstan {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63U;
// Flipping all but the sign makes higher priorities sort first.
constexpr uint32_t kPriorityMask = 0x7fffffff;
constexpr size_t kWord = 8;

constexpr size_t track_size(Zone zone) {
  return ((zone & kByPartition) != 0 ? kWord : 0) + ((zone & kByOwner) != 0 ? kWord : 0) +
         ((zone & kByPriority) != 0 ? sizeof(int32_t) : 0);
}

}  // namespace

void PlaceKey::append_word(uint64_t word) {
  boost::endian::store_big_u64(&bytes_[size_], word);
  size_ += kWord;
}

void PlaceKey::append(const Lane& lane, const Track& track) {
  *this = before(lane);
  if ((lane.zone & kByPartition) != 0) append_word(track.partition);
  if ((lane.zone & kByOwner) != 0) append_word(track.owner);
  if ((lane.zone & kByPriority) != 0) {
    boost::endian::store_big_u32(&bytes_[size_], static_cast<uint32_t>(track.priority) ^ kPriorityMask);
    size_ += sizeof(int32_t);
  }
}

void PlaceKey::pad() {
  std::fill(bytes_.begin() + size_, bytes_.end(), 0xff);
  size_ = kCapacity;
}

PlaceKey PlaceKey::before(const Lane& lane) {
  PlaceKey key;
  key.bytes_[key.size_++] = lane.zone;
  if (lane.words > 0) key.append_word(lane.subject);
  if (lane.words > 1) key.append_word(lane.detail);
  return key;
}

PlaceKey PlaceKey::after(const Lane& lane) {
  PlaceKey key = before(lane);
  key.pad();
  return key;
}

PlaceKey PlaceKey::after(const Lane& lane, const Track& track) {
  PlaceKey key;
  key.append(lane, track);
  key.pad();
  return key;
}

PlaceKey Place::encode() const {
  PlaceKey key;
  key.append(lane, track);
  key.append_word(static_cast<uint64_t>(position.at.micros) ^ kSignBit);
  key.append_word(static_cast<uint64_t>(position.id) ^ kSignBit);
  return key;
}

Place Place::decode(Bytes key) {
  const Zone zone = key.empty() ? 0 : key[0];
  const size_t lane_size = key.size() - (1 + track_size(zone) + 2 * kWord);
  if (lane_size > 2 * kWord || lane_size % kWord != 0) throw Error("XX001", "stored place is malformed");

  const unsigned char* cursor = key.data() + 1;
  const auto word_if = [&cursor](bool present) {
    return present ? boost::endian::load_big_u64(std::exchange(cursor, cursor + kWord)) : 0;
  };
  Place place;
  place.lane.zone = zone;
  place.lane.words = static_cast<uint8_t>(lane_size / kWord);
  place.lane.subject = word_if(place.lane.words > 0);
  place.lane.detail = word_if(place.lane.words > 1);
  place.track.partition = word_if((zone & kByPartition) != 0);
  place.track.owner = word_if((zone & kByOwner) != 0);
  if ((zone & kByPriority) != 0) {
    place.track.priority = static_cast<int32_t>(boost::endian::load_big_u32(cursor) ^ kPriorityMask);
    cursor += sizeof(int32_t);
  }
  place.position.at.micros = static_cast<int64_t>(word_if(true) ^ kSignBit);
  place.position.id = static_cast<int64_t>(word_if(true) ^ kSignBit);
  return place;
}

}  // namespace capstan
