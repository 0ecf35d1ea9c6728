// The shared table of waiters, one slot per process. Only waiters.cpp and wakeups.cpp use it.
#pragma once

#include <array>
#include <atomic>

#include "pg/shared_memory.hpp"
#include "shmem/waiters.hpp"

namespace capstan::shmem {

// A wake-up, as it is handed from one taker to the next.
struct Baton {
  // Takers that have looked since this round need not be asked.
  uint64_t round = 0;
  // There may be any number of items, so each taker that finds one wakes another.
  bool open_ended = false;
};

// Takers of the same topics leave the periodic recheck to one of them. If it finds work, they wake each other in turn.
enum class Duty { none, watching, relieved };

struct WaiterSlot {
  static constexpr size_t kTopics = 32;

  [[nodiscard]] bool wants(uint32_t in_database, Topic topic) const;
  // With too many topics to list, it observes them all.
  [[nodiscard]] bool wants_everything() const { return topic_count > kTopics; }
  [[nodiscard]] bool is_taker() const { return appetite.items > 0 && !wants_everything(); }
  [[nodiscard]] bool shares_timers() const { return is_taker() && !appetite.is_picky; }
  [[nodiscard]] bool shares_timers_with(const WaiterSlot& other) const;
  [[nodiscard]] std::span<const Topic> listed() const { return {topics.data(), wants_everything() ? 0 : topic_count}; }

  uint32_t database;
  uint32_t list_position;
  size_t topic_count;
  Appetite appetite;
  uint64_t looked_in_round;
  Duty duty;
  Duration recheck_interval;
  Instant next_look;
  Instant alarm;
  bool woken;
  Baton baton;
  std::array<Topic, kTopics> topics;
};

class WaiterTable : Pinned {
 public:
  // Attaching can fail, so the first call must not come from the end of a transaction.
  static WaiterTable& attached();

  // Needs no lock. False only if nobody waits for the topic.
  [[nodiscard]] bool may_have_waiters(Topic topic) const;

  // Holds the table's lock, and sets the latches of those it woke after releasing it.
  class Session : Pinned {
   public:
    explicit Session(WaiterTable& table);
    ~Session();

    WaiterSlot& own_slot();
    void enter(std::span<const Topic> topics, Appetite appetite);
    void leave();
    [[nodiscard]] uint64_t round() const;

    void wake(Topic topic, uint32_t items);
    void set_alarm(Topic topic, Instant due);
    // Hands a wake-up to one other taker of each of this process's topics.
    void pass_on(Baton baton);
    [[nodiscard]] bool has_other_alarm_by(Instant alarm);
    // Gives this process the watch, unless another that rechecks at least as often has it.
    void assign_duty();
    void hand_over_watch();

   private:
    void rouse(uint32_t process, Baton baton);
    void ring(uint32_t process);
    void count_topics(const WaiterSlot& slot, int change);
    [[nodiscard]] std::span<uint32_t> waiting() const;

    WaiterTable& table_;
    std::optional<pg::SharedRegion::Lock> lock_;
    std::array<uint32_t, 16> roused_{};
    size_t roused_count_ = 0;
  };

 private:
  struct Header {
    std::array<std::atomic<uint32_t>, 4096> waiters_by_topic_hash;
    std::atomic<uint32_t> waiters_for_everything;
    uint32_t waiting;
    uint64_t round;
  };

  WaiterTable();

  uint32_t database_;
  pg::SharedRegion region_;
  Header* header_;
  WaiterSlot* slots_;
  uint32_t* waiting_;
};

}  // namespace capstan::shmem
