#include "queue/store/revival.hpp"

#include "queue/store/aftermath.hpp"
#include "queue/store/dependencies.hpp"

namespace capstan::queue {

Revival::Revival(Entry& dead) : earlier_id_(dead.get(entry::kId)), was_waiting_(is_waiting(dead)) {
  if (was_waiting_) parents_ = parents_of(earlier_id_);
  if (!dead.has(entry::kBatchId)) return;
  if (!rejoin_batch(dead)) {
    dead.set(entry::kBatchId, std::nullopt);
    return;
  }
  const int64_t cancelled = was_cancelled(dead) ? 1 : 0;
  change_ = {.batch_id = *dead.get(entry::kBatchId), .failed = cancelled - 1, .cancelled = -cancelled};
}

void Revival::finish(Entries& entries, JobId id, size_t copies) {
  if (change_) {
    change_->total = static_cast<int64_t>(copies) - 1;
    count_in_batch(*change_);
  }
  if (!was_waiting_) return;
  with_aftermath(entries, [&] {
    if (id != earlier_id_) add_dependencies(entries, {parents_.data(), parents_.size()}, {&id, 1});
    for (const JobId parent : parents_) request_review({Review::Cause::ended, parent, id, id});
    request_review({Review::Cause::parents_done, id});
  });
}

}  // namespace capstan::queue
