// Creating, sealing, cancelling and finishing batches.
#pragma once

#include "queue/store/entry.hpp"
#include "queue/store/swept.hpp"

namespace capstan::queue {

struct NewBatch {
  Text name;
  std::optional<Text> finish_queue;
  std::optional<Text> finish_name;
  Json finish_payload;
  Duration retention;
};
void create_batch(const NewBatch& request);

// False if it was sealed already.
bool seal_batch(Text name);
// Seals it too. Returns how many jobs it deleted, counting each copy.
size_t cancel_batch(Text name);
// Only one that has finished. False if there is none of that name.
bool delete_batch(Text name);

// Adds up that many changes, finishes the batches that are complete, and applies retention.
// It counts the batches that it finished.
Swept sweep_batches(size_t max_rows, Instant now);

}  // namespace capstan::queue
