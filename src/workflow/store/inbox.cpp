#include "workflow/store/inbox.hpp"

#include "pg/value/text.hpp"

namespace capstan::workflow {
namespace {

constexpr Zone kUnreadZone = 1;

}  // namespace

Lane unread_lane(int64_t workflow, Text topic) { return Lane::of(kUnreadZone, workflow, pg::hash_name(topic)); }

pg::Row draft_message(int64_t destination, int64_t ordinal, Text topic, Json body, Instant now) {
  pg::Row row;
  row.set(message::kWorkflow, destination);
  row.set(message::kOrdinal, ordinal);
  row.set(message::kSentAt, now);
  row.set(message::kTopic, topic);
  row.set(message::kMessage, body);
  mark_unread(row);
  return row;
}

void mark_unread(pg::Row& row) {
  const Lane lane = unread_lane(row.get(message::kWorkflow), row.get(message::kTopic));
  row.set(message::kUnreadPlace, Place{lane, {}, {{}, row.get(message::kOrdinal)}});
  row.set(message::kConsumedRound, kUnread);
  row.set(message::kConsumedStep, std::nullopt);
  row.set(message::kConsumedAt, std::nullopt);
}

}  // namespace capstan::workflow
