// The server's one store of lease tallies, kept in step with capstan.entry.
#pragma once

#include <cstdint>
#include <optional>

#include "core/hints/lease_tallies.hpp"
#include "queue/store/places.hpp"

namespace capstan::queue {

// A row's place and address before a write.
struct FormerRow {
  Place place;
  pg::Tid tid;
};

// Call after every write of an entry, and before the hints hear of it.
void note_in_tallies(uint64_t storage, const std::optional<FormerRow>& deleted, const Entry* written);

struct TallyReading {
  LeaseTallies::Counts counts;
  // The versions that the counts leave out, by id. One that is dead, or that this transaction deleted, has no deadline.
  pg::Vector<LeaseVersion, 8> listed;
  // None of them depends on an open transaction.
  bool is_settled = true;
};
// Nothing if the scope has no tally.
std::optional<TallyReading> read_tally(const LeaseScope& scope, std::optional<Text> worker);

// Reads the scope's whole stretch of the index, dead entries too. It needs the queue group's limit lock.
void make_tally(const LeaseScope& scope);

// For leases that may have been reported before they were in the index, without the limit lock.
void forget_tallies(uint64_t storage, QueueGroup queue_group);

}  // namespace capstan::queue
