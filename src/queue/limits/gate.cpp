#include "queue/limits/gate.hpp"

#include "pg/catalog/settings.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/tallies.hpp"

namespace capstan::queue {

Gate::Gate(Entries& entries, const Settings& settings, QueueGroup queue_group, std::optional<Text> worker,
           size_t wanted, pg::Access access)
    : entries_(entries),
      settings_(settings),
      queue_group_(queue_group),
      worker_(worker),
      wanted_(static_cast<int64_t>(wanted)),
      access_(access) {
  if (settings.limits.rate() || settings.partition_limits.rate() || settings.partitions_have.rate_limit)
    ledger_.emplace(access);
  if (access == pg::Access::write && settings.is_limited()) lock_.emplace(limit_lock(queue_group));
  now_ = pg::now();
}

void Gate::read_usage(uint64_t partition, Usage& usage) {
  if (usage.limits.concurrency || usage.limits.worker_concurrency)
    usage.leases = count_leases(entries_, queue_group_, partition, worker_, now_, access_);
  if (const std::optional<Rate> rate = usage.limits.rate())
    usage.window = ledger_->read(queue_group_, partition, *rate, wanted_, now_);
}

Gate::Usage& Gate::queue_usage() {
  const auto [found, is_new] = usages_.try_emplace(0);
  Usage& usage = found->second;
  if (!is_new) return usage;

  usage.limits = settings_.limits;
  read_usage(0, usage);
  return usage;
}

void Gate::read_own_limits(const Entry& member, Usage& usage) {
  const PartitionRow own = own_settings_.read(member);
  usage.limits_are_settled = own.is_settled;
  if (!own.row) return;
  if (const auto concurrency = own.row->get(partition_setting::kConcurrency))
    usage.limits.concurrency = usage.own_limits.concurrency = concurrency;
  // Without the ledger, the queue's first rate limit was set during this call, and applies from the next.
  if (const auto rate_limit = own.row->get(partition_setting::kRateLimit); rate_limit && ledger_) {
    usage.limits.rate_limit = usage.own_limits.rate_limit = rate_limit;
    usage.limits.rate_period = own.row->get(partition_setting::kRatePeriod);
  } else if (rate_limit) {
    usage.limits_are_settled = false;
  }
}

Gate::Usage& Gate::partition_usage(const Entry& member) {
  const uint64_t partition = hash_of(member.get(entry::kPartitionKey));
  const auto [found, is_new] = usages_.try_emplace(partition);
  Usage& usage = found->second;
  if (!is_new) return usage;

  usage.limits = settings_.partition_limits;
  if (settings_.partitions_have.limits()) read_own_limits(member, usage);
  read_usage(partition, usage);
  return usage;
}

std::optional<Refusal> Gate::refusal_by_pause(const Entry& member) {
  if (!settings_.partitions_have.pause) return std::nullopt;
  const PartitionRow pause = pauses_.read(member);
  if (!pause.row || pause.row->get(paused::kPausedUntil) <= now_) return std::nullopt;
  return Refusal{"paused", pause.row->get(paused::kPausedUntil), pause.is_settled};
}

std::optional<Refusal> Gate::refusal_by(const Usage& usage, const LimitNames& names) {
  const Limits& limits = usage.limits;
  const Instant first_lapse = usage.leases.first_deadline + kMicrosecond;
  const bool is_committed = usage.admitted == 0 && usage.limits_are_settled;
  if (limits.concurrency && usage.leases.all + usage.admitted >= *limits.concurrency) {
    return Refusal{.reason = names.concurrency,
                   .until = first_lapse,
                   .is_lasting = is_committed && usage.leases.is_settled,
                   .own_limit = usage.own_limits.concurrency};
  }
  if (usage.window && usage.admitted >= usage.window->room) {
    return Refusal{.reason = names.rate,
                   .until = usage.window->frees_at,
                   .is_lasting = is_committed && usage.window->is_settled,
                   .own_limit = usage.own_limits.rate_limit};
  }
  if (limits.worker_concurrency && usage.leases.of_worker + usage.admitted >= *limits.worker_concurrency) {
    return Refusal{.reason = names.worker_concurrency,
                   .until = first_lapse,
                   .is_lasting = is_committed && usage.leases.is_settled,
                   .binds_only_this_worker = true};
  }
  return std::nullopt;
}

std::optional<Refusal> Gate::refusal_behind(const Line& line) const {
  if (!line.head) return line.is_settled ? std::nullopt : std::optional(Refusal{"ordered"});
  const Entry& head = *line.head;
  Refusal refusal{.reason = "ordered", .is_lasting = line.is_settled, .blocker = &head};
  if (is_leased(head, now_)) {
    refusal.until = line.first_deadline + kMicrosecond;
  } else if (is_live(head)) {
    const Instant due = head.get(entry::kRunAt);
    refusal.until = std::min(expiry_of(head), due > now_ ? due : Instant::infinity());
    refusal.blocker_is_free = line.head_is_free;
  }
  return refusal;
}

std::optional<Refusal> Gate::refusal_in_line(uint64_t name, Recency recency) {
  const auto [found, is_new] = lines_.try_emplace(name);
  std::optional<Line>& line = found->second;
  if (!is_new && !line) return Refusal{"ordered"};
  const bool is_fresh = is_new || recency == Recency::fresh;
  if (is_fresh) line = read_line(entries_, settings_, queue_group_, name, now_);
  std::optional<Refusal> refusal = refusal_behind(*line);
  if (refusal && !is_fresh) refusal->is_lasting = false;
  return refusal;
}

std::optional<Refusal> Gate::order_refusal(const Entry& row, Recency recency) {
  Refusal refusal = refusal_in_line(line_of(row), recency).value_or(Refusal{"ordered"});
  const Entry* head = refusal.blocker;
  if (head == nullptr) return refusal;
  if (head->get(entry::kId) == row.get(entry::kId) && !is_leased(*head, now_)) return std::nullopt;
  // When the head moves on, it tells the hints of its own partition only.
  refusal.is_lasting &= head->get(entry::kPartitionKey) == row.get(entry::kPartitionKey);
  return refusal;
}

std::optional<Refusal> Gate::queue_refusal() {
  if (now_ < settings_.paused_until) return Refusal{"paused", settings_.paused_until, true};
  if (!settings_.limits.any()) return std::nullopt;
  return refusal_by(queue_usage(), {"concurrency", "worker_concurrency", "rate_limit"});
}

std::optional<Refusal> Gate::refusal_by_partition(const Entry& row, Recency recency) {
  const auto known = usages_.find(hash_of(row.get(entry::kPartitionKey)));
  const bool is_fresh = known == usages_.end() || (recency == Recency::fresh && known->second.admitted == 0);
  if (is_fresh && known != usages_.end()) usages_.erase(known);
  if (const std::optional<Refusal> pause = is_fresh ? refusal_by_pause(row) : std::nullopt) return pause;
  std::optional<Refusal> refusal = refusal_by(
      partition_usage(row), {"partition_concurrency", "partition_worker_concurrency", "partition_rate_limit"});
  if (refusal && !is_fresh) refusal->is_lasting = false;
  return refusal;
}

std::optional<Refusal> Gate::partition_refusal(const Entry& row, Recency recency) {
  if (!settings_.can_block_partitions()) return std::nullopt;
  const std::optional<Refusal> refusal =
      row.has(entry::kPartitionKey) ? refusal_by_partition(row, recency) : std::nullopt;
  return refusal || !settings_.ordered || line_of(row) == 0 ? refusal : order_refusal(row, recency);
}

void Gate::admit(const Entry& row) {
  if (settings_.limits.any()) ++queue_usage().admitted;
  if (settings_.can_block_partitions() && row.has(entry::kPartitionKey)) ++partition_usage(row).admitted;
  if (settings_.ordered && line_of(row) != 0) lines_[line_of(row)].reset();
}

void Gate::forget_refused() {
  for (auto next = usages_.upper_bound(0); next != usages_.end();)
    next = next->second.admitted == 0 ? usages_.erase(next) : std::next(next);
}

void Gate::finish() {
  for (const auto& [partition, usage] : usages_) {
    if (!usage.window || usage.admitted == 0 || access_ == pg::Access::read) continue;
    ledger_->record(queue_group_, partition, *usage.limits.rate(), *usage.window, usage.admitted);
  }
  entries_.table().flush();
  if (!lock_ && access_ == pg::Access::write) forget_tallies(entries_.table().storage_id(), queue_group_);
  lock_.reset();
}

bool is_partition_open(const pg::Row& pending, TrackRules rules) {
  const Entry row(pending);
  const std::shared_ptr<const Settings> settings = settings_of(row.get(entry::kQueue));
  if (rules != settings->rules()) return false;
  Entries entries(pg::Access::read);
  Gate gate(entries, *settings, queue_group_of(row), std::nullopt, 1, pg::Access::read);
  return is_claimable(row, gate.now()) && !gate.partition_refusal(row);
}

}  // namespace capstan::queue
