#include "queue/claim/selection.hpp"

#include "pg/catalog/settings.hpp"
#include "queue/lease/transitions.hpp"
#include "queue/limits/weight.hpp"

namespace capstan::queue {
namespace {

// Up to this many entries that cannot be claimed may lie in a claim's way before it does something about them.
constexpr size_t kTolerated = 32;
constexpr size_t kLapsesPerBatch = 1000;
constexpr size_t kBatchWorthReserving = 16;

constexpr auto kWorseRank = [](const auto& left, const auto& right) { return right.rank < left.rank; };

}  // namespace

Rank rank_of(const Entry& row, uint64_t turn) {
  return {turn, {.priority = row.get(entry::kPriority)}, {row.get(entry::kRunAt), row.get(entry::kId)}};
}

Lapses gather_lapses(Entries& entries, const Scope& scope, pg::Access access) {
  const Instant now = pg::now();
  const bool writes = access == pg::Access::write;
  Lapses lapses;
  shmem::Cursor cursor(entries.table(), {.horizon = now - kMicrosecond, .expected = kTolerated});
  cursor.add_track(kByPlace, kLeaseLane, track_of(scope.queue_group));
  while (pg::Sighting* found = cursor.next()) {
    Entry row(found->row);
    if (found->in_snapshot && (writes ? has_attempts_left(row) : scope.includes(row) && is_claimable(row, now))) {
      lapses.rows.push_back(row);
      if (lapses.rows.size() >= std::max(kLapsesPerBatch, scope.claimant.max_entries)) break;
      continue;
    }
    if (writes && found->in_snapshot && can_exhaust_at_once(row)) {
      const pg::Scratch scratch;
      if (try_lapse(entries, row, now)) cursor.took();
    }
    row.discard();
  }
  lapses.next = cursor.next_due() + kMicrosecond;

  if (writes && lapses.rows.size() > kTolerated) {
    const auto put_back = std::ranges::count_if(lapses.rows, [&](Entry& row) { return try_lapse(entries, row, now); });
    lapses.has_more = put_back > 0 && lapses.rows.size() >= kLapsesPerBatch;
    lapses.rows.clear();
  }
  return lapses;
}

Selection::Selection(Entries& entries, const Scope& scope, Gate& gate, pg::Access access, size_t wanted, Take take)
    : entries_(entries),
      scope_(scope),
      gate_(gate),
      for_real_(access == pg::Access::write),
      wanted_(wanted),
      take_(take) {}

shmem::Look Selection::run(Lapses& lapses) {
  look_.next_change = lapses.next;
  for (Entry& row : lapses.rows) {
    if (scope_.includes(row) && is_claimable(row, gate_.now())) add_loose(row, 0);
  }
  const Settings& settings = *scope_.settings;
  if (settings.fair || settings.can_block_partitions()) {
    std::optional<Way> way = settings.fair ? Way::by_partition : Way::in_claim_order;
    if (settings.partition_limits.worker_concurrency && has_proved_necessary(Way::by_own_view)) {
      way = Way::by_own_view;
    } else if (!settings.fair && has_proved_necessary(Way::by_partition)) {
      way = Way::by_partition;
    }
    // Only a fresh reading can be kept in the hints of the next way.
    for (way = walk(*way); way; way = walk(*way)) gate_.forget_refused();
  } else {
    // Under a limit claims run one at a time anyway, and with lapsed leases the cursor cannot tell how many it will
    // give.
    walk(Way::in_claim_order, for_real_ && wanted_ >= kBatchWorthReserving && !settings.is_limited() && loose_.empty());
    went_back_ = passed_reservation_ && !is_finished();
    if (went_back_) walk(Way::in_claim_order);
  }
  look_.done = !taken_.empty();
  look_.is_picky = settings.limits_workers();
  return look_;
}

uint64_t Selection::view_for(Way way) const { return way == Way::by_own_view ? hash_of(scope_.claimant.worker) : 0; }

bool Selection::has_proved_necessary(Way way) const {
  if (way == Way::by_own_view && !scope_.claimant.worker) return false;
  return std::ranges::all_of(scope_.versions, [&](uint64_t version) {
    return shmem::Cursor::is_known(entries_.table(), scope_.lane(PendingOrder::by_partition, version), view_for(way));
  });
}

// Returns the way to go on in, if it stopped because too much was refused.
std::optional<Selection::Way> Selection::walk(Way way, bool reserves) {
  if (is_finished()) return std::nullopt;
  // What the view hides may be work for others.
  look_.passed_over |= way == Way::by_own_view;
  // A look leaves what it takes in place, so a second walk would meet it again.
  pg::Vector<JobId> taken_before = taken_;
  std::ranges::sort(taken_before);

  const auto judge = [&](const pg::Sighting& found) { return judgement_of(Entry(found.row), way); };
  shmem::Cursor cursor(entries_.table(),
                       {.horizon = gate_.now(), .expected = wanted_, .rules = scope_.rules(), .reserves = reserves});
  scope_.add_lanes(cursor, way == Way::in_claim_order ? PendingOrder::keyed : PendingOrder::by_partition,
                   view_for(way));
  cursor.allow_survey(judge);
  for (size_t refused = 0; !is_finished();) {
    pg::Sighting* found = cursor.next();
    while (!loose_.empty() && (found == nullptr || loose_.front().rank < cursor.rank())) {
      offer_loose();
      if (is_finished()) return std::nullopt;
    }
    if (found == nullptr) break;

    Entry row(found->row);
    if (!found->in_snapshot || std::ranges::binary_search(taken_before, row.get(entry::kId))) {
      row.discard();
    } else if (!is_claimable(row, gate_.now())) {
      clear_away(cursor, row);
    } else if (const std::optional<Refusal> refusal = gate_.partition_refusal(row)) {
      note(*refusal);
      if (way != Way::in_claim_order) pass_partition(cursor, row, *refusal, way);
      row.discard();
      if (way == Way::in_claim_order && ++refused == kTolerated) return Way::by_partition;
      if (way == Way::by_partition && refusal->binds_only_this_worker && ++refused == kTolerated)
        return Way::by_own_view;
    } else if (take(row)) {
      if (for_real_) cursor.took();
      count_claim(cursor, row);
    }
  }
  look_.next_change = std::min(look_.next_change, cursor.next_due());
  passed_reservation_ = cursor.passed_reservation();
  return std::nullopt;
}

bool Selection::is_finished() {
  if (taken_.size() == wanted_) return true;
  const std::optional<Refusal> refusal = gate_.queue_refusal();
  if (refusal) note(*refusal);
  return refusal.has_value();
}

void Selection::add_loose(const Entry& row, uint64_t turn) {
  loose_.push_back({rank_of(row, turn), row, nullptr});
  std::ranges::push_heap(loose_, kWorseRank);
}

void Selection::add_next_of(LineSearch& search) {
  if (search.peek() != nullptr) {
    const Entry head = search.pop();
    loose_.push_back({rank_of(head), head, &search});
    std::ranges::push_heap(loose_, kWorseRank);
  }
  look_.next_change = std::min(look_.next_change, search.next_change());
}

void Selection::offer_loose() {
  std::ranges::pop_heap(loose_, kWorseRank);
  Loose best = loose_.back();
  loose_.pop_back();
  const std::optional<Refusal> refusal = gate_.partition_refusal(best.row);
  if (refusal) note(*refusal);
  if (!refusal) take(best.row);
  if (best.source != nullptr && (!refusal || refusal->is_for_order()) && !is_finished()) add_next_of(*best.source);
}

void Selection::count_claim(shmem::Cursor& cursor, const Entry& row) const {
  if (scope_.settings->fair)
    cursor.count_claim(static_cast<uint32_t>(partition_weight(*scope_.settings, row)), for_real_);
}

// The cursor is at an entry that waits in its line, so it leaves the partition to a search by line.
void Selection::search_lines(shmem::Cursor& cursor, uint64_t partition) {
  const auto [found, is_new] = searches_.try_emplace(partition);
  if (is_new) found->second = std::make_unique<LineSearch>(entries_, scope_, gate_, partition);
  LineSearch& search = *found->second;
  const bool takes_turns = scope_.settings->fair;
  while (takes_turns && search.peek() != nullptr) {
    Entry head = search.pop();
    if (!gate_.partition_refusal(head) && take(head)) return count_claim(cursor, head);
  }
  if (!is_new && !takes_turns) return cursor.skip_track();

  const Entry* best = search.peek();
  if (!is_new || !search.is_lasting()) {
    cursor.skip_track();
  } else if (best == nullptr) {
    cursor.skip_track(search.next_change());
  } else {
    cursor.skip_track_below(precedence_of(*best), search.next_change());
  }
  add_next_of(search);
}

// A few expired jobs are left for the sweep, whose count should tell of them.
void Selection::clear_away(shmem::Cursor& cursor, Entry& row) {
  const Instant now = gate_.now();
  const bool is_expired = expiry_of(row) <= now;
  if (for_real_ && (is_expired ? ++unclaimable_seen_ > kTolerated : can_exhaust_at_once(row))) {
    const pg::Scratch scratch;
    if (is_expired ? try_expire(entries_, row, now) : try_exhaust(entries_, row, kAttemptsExceeded, now)) cursor.took();
  }
  row.discard();
}

std::optional<Instant> Selection::block_for(const Refusal& refusal, Way way) {
  const bool can_block = refusal.is_lasting && (!refusal.binds_only_this_worker || way == Way::by_own_view);
  return can_block ? std::optional(refusal.until) : std::nullopt;
}

shmem::Judgement Selection::judgement_of(const Entry& row, Way way) {
  if (!is_claimable(row, gate_.now())) return {};
  const std::optional<Refusal> refusal = gate_.partition_refusal(row, Recency::fresh);
  if (!refusal) return {.can_be_taken = true};
  const std::optional<Instant> until = block_for(*refusal, way);
  if (!until) return {};
  if (!refusal->is_for_order()) return {.block = Block{*until, true}};
  const bool may_have_head = is_head_further_on(*refusal, row, kByPartitionPlace, gate_.now()) ||
                             LineSearch::is_needed(entries_, scope_, hash_of(row.get(entry::kPartitionKey)));
  return {.block = may_have_head ? std::nullopt : std::optional(Block{*until})};
}

void Selection::pass_partition(shmem::Cursor& cursor, const Entry& row, const Refusal& refusal, Way way) {
  const std::optional<Instant> blocked_until = block_for(refusal, way);
  if (!refusal.is_for_order()) return cursor.skip_partition(blocked_until);
  const uint64_t partition = cursor.rank().track.partition;
  if (row.has(entry::kOrderKey) || LineSearch::is_needed(entries_, scope_, partition))
    return search_lines(cursor, partition);
  if (is_head_further_on(refusal, row, kByPartitionPlace, gate_.now())) {
    if (refusal.blocker_is_free) add_loose(*refusal.blocker, cursor.rank().turn);
    return cursor.skip_track();
  }
  cursor.skip_track(blocked_until);
}

void Selection::note(const Refusal& refusal) {
  look_.next_change = std::min(look_.next_change, refusal.until);
  look_.passed_over |= refusal.binds_only_this_worker;
}

bool Selection::take(Entry& row) {
  if (!take_(row)) return false;
  gate_.admit(row);
  taken_.push_back(row.get(entry::kId));
  return true;
}

}  // namespace capstan::queue
