#include "queue/claim/explain.hpp"

#include "pg/value/text.hpp"
#include "queue/claim/selection.hpp"
#include "queue/store/dependencies.hpp"

namespace capstan::queue {
namespace {

std::string name_of(const Entry& row) { return policy_of(row).describe(row); }

Explanation describe(const Refusal& refusal, std::optional<Text> partition_key) {
  const std::string subject = partition_key ? concat("partition ", pg::quoted(*partition_key)) : "the queue";
  std::string detail = concat(subject, " is at its ", refusal.reason);
  if (refusal.own_limit) detail += concat(", which partition_configure set to ", std::to_string(*refusal.own_limit));
  if (Text(refusal.reason) == "paused") detail = concat(subject, " is paused");
  if (Text(refusal.reason) == "ordered") {
    const Entry* head = refusal.blocker;
    const std::optional<Text> order_key = head == nullptr ? std::nullopt : head->get(entry::kOrderKey);
    detail = concat(order_key ? concat("line ", pg::quoted(*order_key)) : subject, " is waiting for ",
                    refusal.blocker == nullptr ? "an open transaction" : name_of(*refusal.blocker));
    if (refusal.blocker != nullptr && !is_live(*refusal.blocker)) {
      detail +=
          concat(", which is dead: ", kind_of(*refusal.blocker) == Kind::job ? "redrive" : "resume", " or cancel it");
    }
  }
  return {refusal.reason, detail, refusal.until};
}

// Goes over pending and lapsed entries, and keeps the best account of why none can be had.
class Inquiry : Pinned {
 public:
  Inquiry(const Scope& scope, Gate& gate) : scope_(scope), gate_(gate) {}

  // Returns whether to go on.
  bool consider(const Entry& row) {
    if (!scope_.includes(row)) return true;
    if (is_waiting(row)) {
      if (!dependent_) dependent_ = row.get(entry::kId);
      return true;
    }
    if (!is_claimable(row, gate_.now())) {
      if (row.get(entry::kRunAt) > gate_.now())
        due_at_ = std::min(due_at_.value_or(Instant::infinity()), row.get(entry::kRunAt));
      return true;
    }
    if (const std::optional<Refusal> refusal = gate_.queue_refusal()) {
      answer_ = describe(*refusal, std::nullopt);
    } else if (const std::optional<Refusal> by_partition = gate_.partition_refusal(row)) {
      const bool has_ready_turn = by_partition->blocker_is_free && scope_.includes(*by_partition->blocker) &&
                                  is_claimable(*by_partition->blocker, gate_.now());
      answer_ = has_ready_turn ? ready(*by_partition->blocker) : describe(*by_partition, row.get(entry::kPartitionKey));
    } else {
      answer_ = ready(row);
    }
    return false;
  }

  static Explanation ready(const Entry& row) { return {"ready", concat(name_of(row), " is next")}; }

  [[nodiscard]] const std::optional<Explanation>& answer() const { return answer_; }
  [[nodiscard]] std::optional<Instant> due_at() const { return due_at_; }
  [[nodiscard]] std::optional<JobId> dependent() const { return dependent_; }

 private:
  const Scope& scope_;
  Gate& gate_;
  std::optional<Explanation> answer_;
  std::optional<Instant> due_at_;
  std::optional<JobId> dependent_;
};

void search_queue(Entries& entries, const Scope& scope, Instant now, Inquiry& inquiry) {
  shmem::Cursor cursor(entries.table(), {.rules = scope.rules()});
  scope.add_lanes(cursor, PendingOrder::keyed);
  while (const pg::Sighting* found = cursor.next()) {
    if (!inquiry.consider(Entry(found->row))) return;
    if (found->row.get(entry::kRunAt) > now || is_waiting(Entry(found->row))) cursor.skip_track();
  }
}

void search_partition(Entries& entries, const Scope& scope, uint64_t partition, Inquiry& inquiry) {
  for (const uint64_t version : scope.versions) {
    const Lane lane = scope.lane(PendingOrder::by_partition, version);
    const pg::Key range{.at_least = pg::to_value(Place{lane, {partition, 0, INT32_MAX}, Position::first()}),
                        .at_most = pg::to_value(Place{lane, {partition, UINT64_MAX, INT32_MIN}, Position::last()})};
    entries.scan(kByPartitionPlace.index, range, [&](Entry& row) {
      const bool goes_on = !inquiry.answer() && inquiry.consider(row);
      row.discard();
      return goes_on;
    });
  }
}

// Looks at the first entry of each other app and version.
std::optional<Explanation> search_other_versions(Entries& entries, const Scope& scope,
                                                 std::optional<Text> partition_key, Instant now) {
  std::optional<Explanation> answer;
  for (const PendingOrder order : {PendingOrder::unkeyed, PendingOrder::keyed}) {
    const Lane lanes = all_pending_lanes(order, scope.claimant.kind, scope.queue_group);
    for (std::optional<PlaceKey> from = PlaceKey::before(lanes); from && !answer;) {
      const pg::Key range{.at_least = pg::to_value(from->bytes()),
                          .at_most = pg::to_value(PlaceKey::after(lanes).bytes())};
      from.reset();
      entries.scan(kByPlace.index, range, [&](Entry& row) {
        const Place place = *row.get(entry::kPlace);
        from = PlaceKey::after(place.lane, place.track);
        if (scope.includes(row) || !is_claimable(row, now)) return false;
        if (partition_key && row.get(entry::kPartitionKey) != partition_key) return true;
        const auto text = [](std::optional<Text> name, const char* otherwise) {
          return name ? pg::quoted(*name) : otherwise;
        };
        answer = {"version", concat(name_of(row), " is waiting for app ", text(row.get(entry::kApp), "(any)"),
                                    ", version ", text(row.get(entry::kAppVersion), "(the latest)"))};
        return false;
      });
    }
  }
  return answer;
}

}  // namespace

Explanation explain(const Claimant& claimant, std::optional<Text> partition_key) {
  std::optional<Explanation> ready;
  if (!partition_key) peek(claimant, [&](const Entry& row) { ready = Inquiry::ready(row); });
  if (ready) return *ready;

  Entries entries(pg::Access::read);
  const Scope scope(claimant);
  Gate gate(entries, *scope.settings, scope.queue_group, claimant.worker, 1, pg::Access::read);
  if (gate.now() < scope.settings->paused_until) return describe(*gate.queue_refusal(), std::nullopt);
  const KindPolicy& policy = policy_of(claimant.kind);
  if (!gate.queue_refusal() && policy.preview_preparation(claimant.queue).done) {
    return {"ready", concat("a suspended ", policy.name, " has been woken")};
  }

  Inquiry inquiry(scope, gate);
  for (const Entry& row : gather_lapses(entries, scope, pg::Access::read).rows) {
    if ((!partition_key || row.get(entry::kPartitionKey) == partition_key) && !inquiry.consider(row))
      return *inquiry.answer();
  }
  if (partition_key) {
    search_partition(entries, scope, hash_of(partition_key), inquiry);
  } else {
    search_queue(entries, scope, gate.now(), inquiry);
  }
  if (inquiry.answer()) return *inquiry.answer();

  if (policy.is_versioned) {
    if (auto answer = search_other_versions(entries, scope, partition_key, gate.now())) return *answer;
  }
  if (inquiry.due_at()) return {"not_due", "everything that is waiting is due later", *inquiry.due_at()};
  if (inquiry.dependent()) return {"depends_on", describe_wait(entries, *inquiry.dependent())};
  return {"empty", "nothing is waiting"};
}

}  // namespace capstan::queue
