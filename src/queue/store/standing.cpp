#include "queue/store/standing.hpp"
#include "access/reach.hpp"

#include <algorithm>

namespace capstan::queue {

bool Standing::has_succeeded() const {
  return tombstones.empty() &&
         std::ranges::all_of(copies, [](const Entry& row) { return state_of(row) == State::done; });
}

std::optional<Text> Standing::downfall() const {
  const auto is_cancelled = [](const Entry& row) { return state_of(row) == State::dead && was_cancelled(row); };
  if (std::ranges::any_of(copies, is_cancelled)) return "was cancelled";
  if (tombstones.empty()) return std::nullopt;
  return tombstones.front().error == kCancelledError ? "was cancelled" : "was removed without having succeeded";
}

Standing standing_of(Entries& entries, JobId id) {
  Standing standing;
  bool is_arriving = false;
  entries.table().scan_dirty(entry::kPrimaryKey, {.equal = {pg::to_value(id)}}, [&](pg::Sighting& found) {
    is_arriving |= found.presence == pg::Presence::arriving;
    standing.is_changing |= found.presence == pg::Presence::arriving || found.presence == pg::Presence::leaving;
    return true;
  });
  const pg::Moment moment;
  entries.scan(entry::kPrimaryKey, {.equal = {pg::to_value(id)}, .as_of = &moment}, [&](Entry& row) {
    standing.is_foreign |= kind_of(row) != Kind::job;
    standing.copies.push_back(row);
    return true;
  });
  standing.tombstones = tombstones_of(id, &moment);
  standing.is_foreign |= is_arriving && standing.is_missing();
  return standing;
}

Standing standing_in_reach(Entries& entries, JobId id) {
  Standing job = standing_of(entries, id);
  const bool is_in_reach =
      std::ranges::all_of(job.copies, [](const Entry& row) { return access::reaches(row.get(entry::kQueue)); }) &&
      std::ranges::all_of(job.tombstones, access::reaches, &Tombstone::queue);
  if (is_in_reach) return job;
  Standing hidden;
  hidden.is_foreign = true;
  return hidden;
}

}  // namespace capstan::queue
