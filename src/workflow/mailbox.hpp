// Where unread messages stand, so that receiving one does not pass over all those received before it.
#pragma once

#include "shmem/hints.hpp"
#include "workflow/tables.hpp"

namespace capstan::workflow::message {

// Set while the message is unread: a lane for each workflow and topic, in the order sent.
inline constexpr pg::Column<std::optional<Place>> kUnreadPlace{9, "unread_place"};
inline constexpr shmem::PlaceIndex kUnreadPlaces{{"workflow_message_unread"}, kUnreadPlace};

}  // namespace capstan::workflow::message
