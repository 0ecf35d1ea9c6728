// The server's hints, in several stores with a lock and a share of the memory each, so that most queues never meet.
#pragma once

#include "core/hints/hint_store.hpp"

namespace capstan::shmem {

enum class Stripe : size_t {};

// Attaches to the memory, which can fail. The others cannot, once this has been called.
size_t stripe_count();

// All lanes of a subject share a stripe, with the subject's tracks in the lanes that serve the whole database.
Stripe stripe_of(uint64_t storage, uint64_t subject);
Stripe stripe_of(const LaneId& id, const Track& track = {});
// Whether its tracks are in different stripes, each of which knows only its own.
constexpr bool is_spread(const Lane& lane) { return lane.words == 0 && (lane.zone & (kByOwner | kByPartition)) != 0; }

// Runs the body with the store locked. The body must not call the server.
void with_hints(Stripe stripe, FunctionRef<void(HintStore&)> body);
// One at a time.
void with_each_stripe(FunctionRef<void(HintStore&)> body);

HintStore::Usage hint_usage();

}  // namespace capstan::shmem
