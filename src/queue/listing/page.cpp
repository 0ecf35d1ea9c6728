#include "queue/listing/page.hpp"

#include <algorithm>
#include <utility>

#include "pg/value/json.hpp"
#include "pg/value/json_parts.hpp"
#include "pg/value/text.hpp"
#include "queue/store/validation.hpp"

namespace capstan::queue {
namespace {

constexpr int32_t kDefaultRows = 50;
// A value must be decompressed and printed whole to give its start.
constexpr size_t kLargestToExcerpt = size_t{256} * 1024;

size_t rows_wanted(pg::Call& call, Text argument) {
  const int32_t rows = optional(call, argument, check_at_least_one).value_or(kDefaultRows);
  check_batch_size(argument, rows);
  return rows;
}

}  // namespace

Page::Page(pg::Call& call, Text identity, Text max_argument)
    : call_(call),
      after_(call.optional<Text>("after")),
      walk_(identity, after_, rows_wanted(call, max_argument)),
      max_bytes_(optional(call, "max_payload_bytes", check_count)) {}

pg::Value Page::excerpt(std::optional<Json> value) {
  if (!value || !max_bytes_) return pg::to_value(pg::detached(value));
  const auto max_bytes = static_cast<size_t>(*max_bytes_);
  std::optional<Json> start;
  if (max_bytes > 0 && pg::expanded_size(*value) <= std::max(kLargestToExcerpt, max_bytes)) {
    const Json whole = pg::detached(*value);
    const Text text = pg::json_text(whole);
    if (text.size() <= max_bytes) return pg::to_value(whole);
    start = pg::json_scalar(pg::clip_text(text, max_bytes));
  }
  is_truncated_ = true;
  return pg::to_value(start);
}

void Page::add_row(std::optional<Json> payload, std::initializer_list<pg::Value> columns) {
  pg::Vector<pg::Value, 48> row{pg::to_value(walk_.cursor()),
                                pg::to_value(static_cast<int32_t>(payload ? pg::expanded_size(*payload) : 0)),
                                pg::to_value(std::exchange(is_truncated_, false))};
  row.insert(row.end(), columns);
  call_.add_values({row.data(), row.size()});
}

void Page::finish() {
  if (!walk_.has_stopped() || walk_.is_full()) return;
  pg::Vector<pg::Value, 48> row(call_.result_columns());
  row.front() = pg::to_value(walk_.cursor());
  call_.add_values({row.data(), row.size()});
}

}  // namespace capstan::queue
