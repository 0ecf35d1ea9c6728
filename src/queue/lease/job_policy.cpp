#include "queue/lease/job_policy.hpp"

#include "pg/guard.hpp"
#include "pg/value/json.hpp"
#include "pg/value/text.hpp"
#include "queue/enqueue/enqueue.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/limits/line.hpp"
#include "queue/store/locks.hpp"

namespace capstan::queue {
namespace {

void log_exhausted(const Entry& row, Text what) {
  pg::log_line(concat("pg_capstan ", what, ": queue ", pg::quoted(row.get(entry::kQueue)), ", id ", row.get(entry::kId),
                      ", attempts ", row.get(entry::kAttempts), ", reason ", pg::quoted(*row.get(entry::kLastError))));
}

void forward(Entries& entries, const Entry& row, Text destination) {
  pg::JsonBuilder metadata;
  metadata.open_object();
  if (const std::optional<Json> own = row.get(entry::kMetadata)) {
    if (pg::is_json_object(*own)) {
      metadata.add_members_of(*own);
    } else {
      metadata.key("source_metadata").add(*own);
    }
  }
  metadata.key("source_queue").add(row.get(entry::kQueue)).key("source_id").add(row.get(entry::kId));
  if (const Text group = row.get(entry::kConsumerGroup); !group.empty())
    metadata.key("source_consumer_group").add(group);
  metadata.key("source_error").add(*row.get(entry::kLastError)).close();

  Producer(entries, {.queue = destination,
                     .priority = row.get(entry::kPriority),
                     .name = row.get(entry::kName),
                     .metadata = metadata.finish()})
      .add({.payload = row.get(entry::kPayload),
            .partition_key = row.get(entry::kPartitionKey),
            .order_key = row.get(entry::kOrderKey)});
}

class JobPolicy final : public KindPolicy {
 public:
  constexpr JobPolicy()
      : KindPolicy({.name = "job",
                    .fans_out = true,
                    .is_versioned = false,
                    .has_own_record = false,
                    .how_to_finish = "Use capstan.queue_ack, capstan.queue_fail or capstan.queue_retry."}) {}

  [[nodiscard]] std::string describe(const Entry& row) const override { return concat("job ", row.get(entry::kId)); }

  bool try_exhaust(Entries& entries, Entry& row, Text error, Instant now) const override {
    const std::shared_ptr<const Settings> settings = settings_of(row.get(entry::kQueue));
    if (will_hold_line(row, *settings, now)) row.set(entry::kHoldsLine, true);
    switch (settings->on_exhausted) {
      case OnExhausted::dead:
        return try_kill(entries, row, Outcome::exhausted, error, now);
      case OnExhausted::drop:
        set_error(row, error);
        if (!try_settle(entries, row, Outcome::dropped, Remains::nothing, now)) return false;
        log_exhausted(row, "dropped a job");
        return true;
      case OnExhausted::forward:
        set_error(row, error);
        if (!try_settle(entries, row, Outcome::forwarded, Remains::nothing, now)) return false;
        forward(entries, row, settings->dead_letter_queue.value());
        log_exhausted(row, concat("forwarded a job to ", pg::quoted(*settings->dead_letter_queue)));
        return true;
    }
    throw_unknown("on_exhausted");
  }

  // Forwarding waits for whoever is changing the destination's groups.
  [[nodiscard]] bool can_exhaust_at_once(const Entry& row) const override {
    const std::shared_ptr<const Settings> settings = settings_of(row.get(entry::kQueue));
    return settings->on_exhausted != OnExhausted::forward ||
           pg::try_lock_until_end(membership_lock(settings->dead_letter_queue.value()), pg::Sharing::shared);
  }

  [[nodiscard]] bool would_stay_dead(const Entry& row, const Settings& settings, Instant now) const override {
    return settings.on_exhausted == OnExhausted::dead && !is_replaced(row) && expiry_of(row) > now;
  }

  [[nodiscard]] bool has_record(JobId /*id*/) const override { return false; }

  [[nodiscard]] shmem::Look prepare_claim(Text /*queue*/) const override { return {}; }
  [[nodiscard]] shmem::Look preview_preparation(Text /*queue*/) const override { return {}; }

  [[nodiscard]] bool is_latest_version(std::optional<Text> /*app*/, std::optional<Text> /*version*/) const override {
    return true;
  }
};

constexpr JobPolicy kJobPolicy;

}  // namespace

const KindPolicy& job_policy() { return kJobPolicy; }

}  // namespace capstan::queue
