// The table of messages, and how an unread one is stored.
#pragma once

#include <cstdint>

#include "workflow/store/workflows.hpp"

namespace capstan::workflow {

// In place of the round in which a message was received.
inline constexpr int32_t kUnread = -1;

// A lane for each workflow and topic, so that receiving a message does not pass over all those received before it.
inline constexpr shmem::PlaceIndex kUnreadPlaces{message::kByUnread, message::kUnreadPlace};
Lane unread_lane(int64_t workflow, Text topic);

struct Messages : shmem::PlacedTable {
  explicit Messages(pg::Access access) : PlacedTable(message::table, access, {&kUnreadPlaces, 1}) {}
};

pg::Row draft_message(int64_t destination, int64_t ordinal, Text topic, Json body, Instant now);
void mark_unread(pg::Row& row);

}  // namespace capstan::workflow
