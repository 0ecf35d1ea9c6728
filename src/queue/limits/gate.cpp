#include "queue/limits/gate.hpp"

#include "pg/catalog/settings.hpp"
#include "queue/limits/line.hpp"
#include "queue/store/locks.hpp"
#include "queue/store/tallies.hpp"
#include "shmem/hints/cursor.hpp"

namespace capstan::queue {

namespace {

bool is_settled(const pg::Sighting& found) { return found.presence == pg::Presence::present && found.xid == 0; }

}  // namespace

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

void Gate::read_line(uint64_t partition, Usage& usage) {
  shmem::Cursor line(entries_.table(), {.horizon = kStageFresh, .uncommitted = true});
  line.add_short_lane(kByLine, line_lane(queue_group_, partition));
  while (const pg::Sighting* found = line.next()) {
    const Entry row(found->row);
    const Instant stage = line.rank().position.at;
    // An entry that has had a lease stays ahead of any that has not.
    if (stage == kStageFresh && usage.head) break;
    usage.line_is_settled &= is_settled(*found);
    if (is_leased(row, now_)) {
      usage.first_deadline = std::min(usage.first_deadline, deadline_of(row));
      if (!usage.head || !is_leased(*usage.head, now_)) usage.head = row;
      continue;
    }
    if (stage == kStageFresh && found->presence == pg::Presence::arriving) continue;
    // One that can never run counts as what a sweep would make of it. Another clock might disagree.
    if (is_live(row) && (expiry_of(row) <= now_ || !has_attempts_left(row))) {
      usage.line_is_settled = false;
      if (!will_hold_line(row, settings_, now_)) continue;
    }
    if (!usage.head || (!is_leased(*usage.head, now_) && row.get(entry::kId) < usage.head->get(entry::kId))) {
      usage.head = row;
      usage.head_is_free = found->presence == pg::Presence::present && found->in_snapshot;
    }
    if (stage != kStageLeased) break;
  }
  usage.line_is_settled &= !line.passed_own_departure();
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
  if (settings_.ordered) read_line(partition, usage);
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
                   .binds_everyone = is_committed && usage.leases.is_settled,
                   .own_limit = usage.own_limits.concurrency};
  }
  if (usage.window && usage.admitted >= usage.window->room) {
    return Refusal{.reason = names.rate,
                   .until = usage.window->frees_at,
                   .binds_everyone = is_committed && usage.window->is_settled,
                   .own_limit = usage.own_limits.rate_limit};
  }
  if (limits.worker_concurrency && usage.leases.of_worker + usage.admitted >= *limits.worker_concurrency) {
    return Refusal{.reason = names.worker_concurrency, .until = first_lapse, .binds_only_this_worker = true};
  }
  return std::nullopt;
}

std::optional<Refusal> Gate::refusal_by_order(const Entry& row, const Usage& usage) const {
  if (usage.admitted > 0 || !usage.head) return Refusal{"ordered"};
  const Entry& head = *usage.head;
  if (is_leased(head, now_))
    return Refusal{"ordered", usage.first_deadline + kMicrosecond, usage.line_is_settled, false, &head};
  if (head.get(entry::kId) == row.get(entry::kId)) return std::nullopt;
  if (!is_live(head)) return Refusal{"ordered", Instant::infinity(), usage.line_is_settled, false, &head};
  const Instant due = head.get(entry::kRunAt);
  return Refusal{"ordered",
                 std::min(expiry_of(head), due > now_ ? due : Instant::infinity()),
                 usage.line_is_settled,
                 false,
                 &head,
                 usage.head_is_free};
}

std::optional<Refusal> Gate::queue_refusal() {
  if (now_ < settings_.paused_until) return Refusal{"paused", settings_.paused_until, true};
  if (!settings_.limits.any()) return std::nullopt;
  return refusal_by(queue_usage(), {"concurrency", "worker_concurrency", "rate_limit"});
}

std::optional<Refusal> Gate::partition_refusal(const Entry& row) {
  if (!settings_.can_block_partitions() || !row.has(entry::kPartitionKey)) return std::nullopt;
  const bool is_fresh = !usages_.contains(hash_of(row.get(entry::kPartitionKey)));
  if (const std::optional<Refusal> pause = is_fresh ? refusal_by_pause(row) : std::nullopt) return pause;

  const Usage& usage = partition_usage(row);
  std::optional<Refusal> refusal =
      refusal_by(usage, {"partition_concurrency", "partition_worker_concurrency", "partition_rate_limit"});
  if (!refusal && settings_.ordered) refusal = refusal_by_order(row, usage);
  // Hints notice only the changes made since the row's track was opened, and an earlier reading may predate that.
  if (refusal && !is_fresh) refusal->binds_everyone = false;
  return refusal;
}

void Gate::admit(const Entry& row) {
  if (settings_.limits.any()) ++queue_usage().admitted;
  if (settings_.can_block_partitions() && row.has(entry::kPartitionKey)) ++partition_usage(row).admitted;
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
