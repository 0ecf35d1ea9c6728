// All that differs between kinds of entry. The queue asks here, and never names the features above it.
#pragma once

#include "queue/store/entry.hpp"
#include "shmem/wait/waiters.hpp"

namespace capstan::queue {

class Entries;
struct Settings;

struct KindTraits {
  Text name;
  // Each consumer group gets a copy.
  bool fans_out;
  // Its entries belong to an app and a version, and a claim takes only its own.
  bool is_versioned;
  // A row in another table outlives the entry. Its keeper counts it, retains it, and locks the entry to change it.
  bool has_own_record;
  // For one who tries to finish its lease with a call for another kind.
  Text how_to_finish;
};

class KindPolicy : public KindTraits {
 public:
  explicit constexpr KindPolicy(const KindTraits& traits) : KindTraits(traits) {}

  // What users call the entry, for messages.
  [[nodiscard]] virtual std::string describe(const Entry& row) const = 0;
  // Whether a record of this kind has the id, though its entry may be gone.
  [[nodiscard]] virtual bool has_record(JobId id) const = 0;

  // Settles a live entry that has no attempts left. It fails as try_settle does.
  [[nodiscard]] virtual bool try_exhaust(Entries& entries, Entry& row, Text error, Instant now) const = 0;
  // Whether that can be done without waiting for a lock.
  [[nodiscard]] virtual bool can_exhaust_at_once(const Entry& row) const = 0;
  // Whether that would leave it dead, to be brought back one day.
  [[nodiscard]] virtual bool would_stay_dead(const Entry& row, const Settings& settings, Instant now) const = 0;

  // Runs before each look of a claim, with no table open. `done` means that it locked or wrote something.
  [[nodiscard]] virtual shmem::Look prepare_claim(Text queue) const = 0;
  // Changes nothing. `done` means that prepare_claim would make an entry claimable, or might.
  [[nodiscard]] virtual shmem::Look preview_preparation(Text queue) const = 0;

  // Whether this version is the app's latest, or the app has none registered.
  [[nodiscard]] virtual bool is_latest_version(std::optional<Text> app, std::optional<Text> version) const = 0;

 protected:
  ~KindPolicy() = default;
};

// Defined in src/extension.cpp.
const KindPolicy& policy_of(Kind kind);
inline const KindPolicy& policy_of(const Entry& row) { return policy_of(kind_of(row)); }

}  // namespace capstan::queue
