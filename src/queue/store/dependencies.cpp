#include "queue/store/dependencies.hpp"

#include <algorithm>

#include "access/reach.hpp"
#include "pg/guard.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/ids.hpp"
#include "queue/store/standing.hpp"
#include "schema/dependency.hpp"
#include "shmem/wait/interest.hpp"

namespace capstan::queue {
namespace {

namespace edge = schema::dependency;

[[noreturn]] void throw_unknown_parent(JobId id) {
  throw Error(sqlstate::kNotFound, concat("job ", id, " in depends_on is unknown"),
              "It was never enqueued, has not been committed, or ended too long ago to tell how.");
}

}  // namespace

pg::Vector<JobId> unmet_dependencies(pg::Vector<JobId> ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  Entries entries(pg::Access::read);
  pg::Vector<JobId> unmet;
  pg::Vector<JobId> missing;
  RememberedIds remembered;
  for (const JobId id : ids) {
    const pg::Scratch scratch;
    const Standing parent = standing_in_reach(entries, id);
    if (parent.is_foreign) throw_unknown_parent(id);
    if (parent.is_missing()) missing.push_back(id);
    if (!parent.has_succeeded()) unmet.push_back(id);
  }
  for (const JobId id : missing) {
    if (!remembered.contain(id)) throw_unknown_parent(id);
  }
  return unmet;
}

void add_dependencies(Entries& entries, std::span<const JobId> parents, std::span<const JobId> children) {
  const auto [first, last] = std::ranges::minmax(children);
  pg::OpenTable edges(edge::table, pg::Access::write);
  pg::Row row;
  for (const JobId parent : parents) {
    pg::check_interrupts();
    const pg::Scratch scratch;
    for (const JobId child : children) {
      row.set(edge::kParent, parent);
      row.set(edge::kChild, child);
      edges.insert(row);
    }
    shmem::note_interest(parent);
  }
  with_aftermath(entries, [&, first = first, last = last] {
    for (const JobId parent : parents) request_review({Review::Cause::depended_on, parent, first, last});
  });
}

pg::Vector<JobId> parents_of(JobId child) {
  pg::Vector<JobId> parents;
  pg::OpenTable(edge::table, pg::Access::read)
      .scan(edge::kByChild, {.equal = {pg::to_value(child)}}, [&](pg::Row& row) {
        parents.push_back(row.get(edge::kParent));
        row.discard();
        return true;
      });
  return parents;
}

std::string describe_wait(Entries& entries, JobId child) {
  const pg::Vector<JobId> parents = parents_of(child);
  if (parents.empty()) return concat("job ", child, " is about to become due");
  const auto is_dead = [&](JobId id) {
    bool found = false;
    const pg::Scratch scratch;
    entries.each_copy(
        id, [&](Entry& row) { found |= state_of(row) == State::dead && access::reaches(row.get(entry::kQueue)); });
    return found;
  };
  const auto dead = std::ranges::find_if(parents, is_dead);
  if (dead != parents.end())
    return concat("job ", child, " is waiting for job ", *dead, ", which is dead: redrive or purge it");
  return concat("job ", child, " is waiting for job ", parents.front(),
                parents.size() == 1 ? "" : concat(" and ", parents.size() - 1, " more"));
}

}  // namespace capstan::queue
