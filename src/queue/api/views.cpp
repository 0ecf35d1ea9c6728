// The entry points that the views of views.sql need.
#include <set>

#include "pg/call/call.hpp"
#include "pg/call/sought.hpp"
#include "pg/catalog/settings.hpp"
#include "queue/lease/leases.hpp"

namespace capstan::queue {

CAPSTAN_FUNCTION(now) { call.returns(pg::now()); }

CAPSTAN_ENTRY_POINT(plan_sought, pg::Frame::bare) { pg::replace_by_sought_value(call); }

// Reads one entry of each state of each queue group, so its cost does not grow with the backlog.
CAPSTAN_FUNCTION(queues_in_use) {
  Entries entries(pg::Access::read);
  const pg::Moment start;
  std::set<std::string> queues;
  for (std::optional<PlaceKey> from = PlaceKey(); from;) {
    const pg::Scratch scratch;
    const pg::Key rest{.at_least = pg::to_value(from->bytes()), .as_of = &start};
    from.reset();
    entries.scan(kByPlace.index, rest, [&](Entry& row) {
      const Place place = *row.get(entry::kPlace);
      from = PlaceKey::after(section_of(place.lane.zone, queue_group_of(place)));
      queues.emplace(row.get(entry::kQueue));
      return false;
    });
  }
  for (const std::string& queue : queues) call.add_row(queue);
}

CAPSTAN_FUNCTION(active_workers) {
  const auto queue = call.required<Text>("queue");
  Entries entries(pg::Access::read);
  std::set<std::string> workers;
  each_leased(entries, queue, pg::now(), [&](const Entry& row) { workers.emplace(*row.get(entry::kWorker)); });
  call.returns(pg::Vector<Text>(workers.begin(), workers.end()));
}

}  // namespace capstan::queue
