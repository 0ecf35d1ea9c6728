#include "queue/enqueue/enqueue_batch.hpp"

#include <algorithm>
#include <numeric>

#include "pg/guard.hpp"
#include "queue/store/aftermath.hpp"
#include "queue/store/ids.hpp"

namespace capstan::queue {
namespace {

// An id that is drawn and committed counts as a job's, so an item that goes to its key's holder must draw none.
class KeyedBatch {
 public:
  // Equal keys meet in the same order in every batch, so racing batches settle at their first common key.
  KeyedBatch(const Options& options, std::span<Item> items) : options_(options), items_(items), by_key_(items.size()) {
    std::iota(by_key_.begin(), by_key_.end(), 0);
    std::ranges::stable_sort(by_key_, {}, [&](size_t i) { return items_[i].dedup_key; });
  }

  void enqueue(Entries& entries) {
    fates_.assign(items_.size(), Fate::new_job);
    for (Item& item : items_) item.id.reset();
    Producer producer(entries, options_);
    // Otherwise a held key takes the whole batch with it.
    if (options_.on_conflict != OnConflict::error) merge_with_holders(producer);
    draw_ids();
    add_the_rest(producer);
  }

 private:
  enum class Fate : char { new_job, merged, repeats_new_key };

  void merge_with_holders(Producer& producer) {
    std::optional<Text> new_key;
    for (const size_t i : by_key_) {
      const pg::Scratch scratch;
      Item& item = items_[i];
      if (new_key && item.dedup_key == new_key) {
        fates_[i] = Fate::repeats_new_key;
      } else if (const std::optional<Admission> admission = producer.merge(item)) {
        fates_[i] = Fate::merged;
        item.id = admission->id;
      } else {
        new_key = item.dedup_key;
      }
    }
  }

  void draw_ids() {
    pg::Vector<JobId> ids(static_cast<size_t>(std::ranges::count(fates_, Fate::new_job)));
    draw_entry_ids({ids.data(), ids.size()});
    for (size_t i = 0, drawn = 0; i < items_.size(); ++i) {
      if (fates_[i] == Fate::new_job) items_[i].id = ids[drawn++];
    }
  }

  void add_the_rest(Producer& producer) {
    pg::Vector<Text> held;
    pg::Vector<JobId> unused;
    for (const size_t i : by_key_) {
      if (fates_[i] == Fate::merged) continue;
      const pg::Scratch scratch;
      Item& item = items_[i];
      const Admission admission = producer.add(item);
      if (item.id && item.id != admission.id) unused.push_back(*item.id);
      item.id = admission.id;
      const bool is_refused =
          admission.outcome == Admission::Outcome::held && options_.on_conflict == OnConflict::error;
      if (is_refused && (held.empty() || held.back() != item.dedup_key)) held.push_back(*item.dedup_key);
    }
    if (!held.empty()) throw_keys_held(options_.queue, {held.data(), held.size()}, items_.size());
    // Another transaction took these items' keys between the two passes.
    std::ranges::sort(unused);
    std::ranges::for_each(unused, give_up_entry_id);
  }

  const Options& options_;
  std::span<Item> items_;
  pg::Vector<size_t> by_key_;
  pg::Vector<Fate> fates_;
};

void enqueue_keyed(const Options& options, std::span<Item> items) {
  KeyedBatch batch(options, items);
  pg::without_holding([&] {
    Entries entries(pg::Access::write);
    with_aftermath(entries, [&] { batch.enqueue(entries); });
  });
}

}  // namespace

void enqueue_batch(const Options& options, std::span<Item> items) {
  if (std::ranges::any_of(items, [](const Item& item) { return item.dedup_key.has_value(); }))
    return enqueue_keyed(options, items);
  Entries entries(pg::Access::write);
  pg::Vector<JobId> ids(items.size());
  draw_entry_ids({ids.data(), ids.size()});
  for (size_t i = 0; i < items.size(); ++i) items[i].id = ids[i];
  with_aftermath(entries, [&] { Producer(entries, options).add_all(items); });
}

}  // namespace capstan::queue
