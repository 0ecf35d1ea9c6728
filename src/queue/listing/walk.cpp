#include "queue/listing/walk.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <queue>
#include <string>
#include <utility>

#include "pg/catalog/settings.hpp"
#include "pg/guard.hpp"
#include "pg/value/text.hpp"

namespace capstan::queue {
namespace {

constexpr size_t kLargestFetch = 1024;
constexpr int kHex = 16;

// A cursor is these in hexadecimal: the start, the rank, and a check of those and the listing's identity.
using CursorWords = std::array<uint64_t, 7>;

uint64_t check_of(const CursorWords& words, uint64_t identity) {
  return std::accumulate(words.begin(), words.end() - 1, identity, mix);
}

struct Reader {
  Source source;
  size_t fetch;
  bool has_more = true;
  std::deque<Ranked> rows = {};

  bool has_row_after(const Rank& latest) {
    if (rows.empty() && has_more)
      has_more = source(latest, std::exchange(fetch, std::min(fetch * 4, kLargestFetch)), rows);
    return !rows.empty();
  }
};

}  // namespace

Source sorted_source(std::function<void(Offer)> scan) {
  return [scan = std::move(scan)](const Rank& after, size_t /*count*/, std::deque<Ranked>& rows) {
    const auto is_earlier = [](const Ranked& left, const Ranked& right) { return left.rank < right.rank; };
    std::vector<Ranked> first;
    bool has_more = false;
    scan([&](const Rank& rank, pg::Row& row) {
      if (rank <= after) return row.discard();
      if (first.size() == kLargestFetch) {
        has_more = true;
        if (rank > first.front().rank) return row.discard();
        std::ranges::pop_heap(first, is_earlier);
        first.back().row.discard();
        first.pop_back();
      }
      first.push_back({rank, row});
      std::ranges::push_heap(first, is_earlier);
    });
    std::ranges::sort_heap(first, is_earlier);
    rows.assign(first.begin(), first.end());
    return has_more;
  };
}

Walk::Walk(pg::Text identity, std::optional<pg::Text> after, size_t wanted, size_t budget)
    : identity_(pg::hash_name(identity)), began_(pg::now()), wanted_(wanted), budget_(budget) {
  if (after) go_on_from(*after);
}

void Walk::go_on_from(pg::Text cursor) {
  CursorWords words{};
  const char* next = cursor.data();
  const char* const end = next + cursor.size();
  for (uint64_t& word : words) {
    next = std::from_chars(next, end, word, kHex).ptr;
    if (next != end && *next == '-') ++next;
  }
  if (next != end || words.back() != check_of(words, identity_)) {
    throw Error(sqlstate::kInvalidValue, "after is not a cursor of this listing", {},
                "Pass a cursor that the same function gave for the same queue and state, or NULL to start.");
  }
  const auto word = [&](size_t position) { return static_cast<int64_t>(words.at(position)); };
  began_ = Instant::saturated(word(0));
  latest_ = {word(1), word(2), word(3), word(4), word(5)};
}

pg::Text Walk::cursor() const {
  CursorWords words{};
  std::ranges::copy(
      std::array{began_.micros, latest_.part, latest_.urgency, latest_.time, latest_.id, latest_.queue_group},
      words.begin());
  words.back() = check_of(words, identity_);
  std::string text;
  for (const uint64_t word : words) {
    std::array<char, 16> digits{};
    if (!text.empty()) text += '-';
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), word, kHex).ptr);
  }
  return pg::copy_text(text);
}

void Walk::merge(Sources sources, FunctionRef<bool(const pg::Row&)> take) {
  if (has_stopped()) return;
  std::deque<Reader> readers;
  const auto is_later = [](const Reader* left, const Reader* right) {
    return left->rows.front().rank > right->rows.front().rank;
  };
  std::priority_queue<Reader*, std::vector<Reader*>, decltype(is_later)> next(is_later);
  for (Source& source : sources) {
    Reader& reader =
        readers.emplace_back(Reader{std::move(source), std::min(wanted_ / sources.size(), kLargestFetch - 1) + 1});
    if (reader.has_row_after(latest_)) next.push(&reader);
  }
  while (!next.empty()) {
    pg::check_interrupts();
    Reader& reader = *next.top();
    next.pop();
    Ranked& found = reader.rows.front();
    latest_ = found.rank;
    if (const pg::Scratch scratch; take(found.row)) {
      --wanted_;
    } else {
      spend(1);
    }
    found.row.discard();
    reader.rows.pop_front();
    if (has_stopped()) return;
    if (reader.has_row_after(latest_)) next.push(&reader);
  }
}

}  // namespace capstan::queue
