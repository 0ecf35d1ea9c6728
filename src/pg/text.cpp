#include "pg/text.hpp"

#include "pg/server.hpp"

extern "C" {
#include <common/cryptohash.h>
#include <common/sha2.h>
#include <lib/stringinfo.h>
#include <mb/pg_wchar.h>
#include <utils/json.h>
}

namespace capstan::pg {
namespace {

uint64_t digest_of(Text name) {
  std::array<uint8, PG_SHA256_DIGEST_LENGTH> digest{};
  guard([&] {
    // SQL_ASCII names are bytes in no known encoding.
    const char* utf8 = GetDatabaseEncoding() == PG_SQL_ASCII
                           ? name.data()
                           : pg_server_to_any(name.data(), static_cast<int>(name.size()), PG_UTF8);
    const size_t size = utf8 == name.data() ? name.size() : strlen(utf8);
    pg_cryptohash_ctx* hash = pg_cryptohash_create(PG_SHA256);
    if (pg_cryptohash_init(hash) < 0 || pg_cryptohash_update(hash, reinterpret_cast<const uint8*>(utf8), size) < 0 ||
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
  // The generator costs about as much for one word as for a hundred.
  static std::array<uint64_t, 128> words;
  static size_t left = 0;
  if (left == 0) {
    if (!pg_strong_random(words.data(), sizeof(words)))
      throw Error(sqlstate::kInternal, "could not generate random values");
    left = words.size();
  }
  return words[--left];
}

}  // namespace capstan::pg
