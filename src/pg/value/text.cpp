#include "pg/value/text.hpp"

#include "pg/server.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <common/cryptohash.h>
#include <common/sha2.h>
#include <lib/stringinfo.h>
#include <mb/pg_wchar.h>
#include <utils/json.h>
}

namespace capstan::pg {
namespace {

// Nothing if a character has no equivalent in Unicode. SQL_ASCII text is bytes in no known encoding, and stays as it
// is.
std::optional<Text> in_utf8(Text text) {
  const int encoding = GetDatabaseEncoding();
  if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII) return text;
  const size_t room = text.size() * MAX_CONVERSION_GROWTH + 1;
  auto* converted = static_cast<char*>(allocate(CurrentMemoryContext, room));
  const int consumed = guard([&] {
    return pg_do_encoding_conversion_buf(FindDefaultConversionProc(encoding, PG_UTF8), encoding, PG_UTF8,
                                         reinterpret_cast<unsigned char*>(const_cast<char*>(text.data())),
                                         static_cast<int>(text.size()), reinterpret_cast<unsigned char*>(converted),
                                         static_cast<int>(room), true);
  });
  return std::cmp_equal(consumed, text.size()) ? std::optional<Text>(converted) : std::nullopt;
}

uint64_t digest_of(Text name) {
  // Such a name is refused as an argument, but one that is stored must not make a claim fail.
  const Text utf8 = in_utf8(name).value_or(name);
  std::array<uint8, PG_SHA256_DIGEST_LENGTH> digest{};
  guard([&] {
    pg_cryptohash_ctx* hash = pg_cryptohash_create(PG_SHA256);
    if (pg_cryptohash_init(hash) < 0 ||
        pg_cryptohash_update(hash, reinterpret_cast<const uint8*>(utf8.data()), utf8.size()) < 0 ||
        pg_cryptohash_final(hash, digest.data(), digest.size()) < 0) {
      elog(ERROR, "could not compute SHA-256: %s", pg_cryptohash_error(hash));
    }
    pg_cryptohash_free(hash);
  });
  return std::max<uint64_t>(boost::endian::load_big_u64(digest.data()), 1);
}

}  // namespace

Text copy_text(Text text) { return Codec<Text>::decode(Codec<Text>::encode(text)); }

Text clip_text(Text text, size_t limit) {
  if (text.size() <= limit) return text;
  return text.substr(
      0, guard([&] { return pg_mbcliplen(text.data(), static_cast<int>(text.size()), static_cast<int>(limit)); }));
}

bool is_unicode(Text text) { return in_utf8(text).has_value(); }

std::string quoted(Text text) {
  const std::string terminated(text);
  StringInfoData buffer;
  guard([&] {
    initStringInfo(&buffer);
    escape_json(&buffer, terminated.c_str());
  });
  return buffer.data;
}

uint64_t hash_name(Text name) {
  struct Remembered {
    std::string name;
    uint64_t hash = 0;
  };
  static std::array<Remembered, 256> recent;
  static Remembered* slot = recent.data();
  const auto is_hit = [&] { return slot->hash != 0 && slot->name == name; };
  if (!is_hit()) slot = &recent[std::hash<Text>{}(name) % recent.size()];
  if (!is_hit()) *slot = {std::string(name), digest_of(name)};
  return slot->hash;
}

uint64_t random_word() {
  // The generator costs about as much for one word as for hundreds.
  static std::array<uint64_t, 512> words;
  static size_t left = 0;
  if (left == 0) {
    if (!pg_strong_random(words.data(), sizeof(words)))
      throw Error(sqlstate::kInternal, "could not generate random values");
    left = words.size();
  }
  return words[--left];
}

}  // namespace capstan::pg
