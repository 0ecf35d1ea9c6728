// The argument `filter`, which every call that lists or acts on many jobs or workflows takes.
#pragma once

#include "queue/store/entry.hpp"

namespace capstan::queue {

// Both ends are included.
struct Period {
  Instant first = Instant::minus_infinity();
  Instant last = Instant::infinity();
  bool is_given = false;

  [[nodiscard]] bool admits(std::optional<Instant> instant) const {
    return !is_given || (instant && first <= *instant && *instant <= last);
  }
  [[nodiscard]] Period from(Instant instant) const { return {std::max(first, instant), last, true}; }
  [[nodiscard]] Period through(Instant instant) const { return {first, std::min(last, instant), true}; }
};

struct Filter {
  std::optional<Text> name;  // empty for a job without one
  std::optional<Text> partition_key;
  std::optional<Text> order_key;
  std::optional<Text> dedup_key;
  std::optional<Text> worker;
  std::optional<Text> error;
  std::optional<Json> payload;
  std::optional<Json> metadata;
  Period created;
  Period run;
  Period finished;

  // For jobs.
  std::optional<Text> consumer_group;
  std::optional<Text> batch;
  std::optional<Text> cause;
  std::optional<bool> cancelled;

  // For workflows.
  std::optional<Text> queue;
  std::optional<Text> app;
  std::optional<Text> app_version;
  std::optional<Text> schedule;
  std::optional<Text> parent_id;
  std::optional<Json> attributes;
};

// Raises 22023 for a key that is unknown or of the other kind, and for a value that is null or of the wrong type.
Filter parse_filter(std::optional<Json> object, Kind kind);

// Whether a value meets a condition, which it does if there is none.
inline bool is_equal(std::optional<Text> wanted, std::optional<Text> value) { return !wanted || wanted == value; }
bool is_contained(std::optional<Json> wanted, std::optional<Json> value);
// How many rows' worth of work it is to look for that.
size_t cost_of_containment(std::optional<Json> wanted, std::optional<Json> value);

// It defaults to the partition key.
template <class Column>
std::optional<Text> order_key_in(const pg::Row& row, Column order_key, Column partition_key) {
  return row.get(row.has(order_key) ? order_key : partition_key);
}

bool matches(const Filter& filter, const Entry& job);

}  // namespace capstan::queue
