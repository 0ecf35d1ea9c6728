// Written by ./dev generate from src/maintenance/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::worker {

inline constexpr pg::Column<pg::Text> kName{0, "name"};
inline constexpr pg::Column<std::optional<Lease>> kToken{1, "token"};
inline constexpr pg::Column<std::optional<Instant>> kRegisteredAt{2, "registered_at"};
inline constexpr pg::Column<std::optional<Instant>> kLastSeen{3, "last_seen"};
inline constexpr pg::Column<std::optional<Instant>> kLapsesAt{4, "lapses_at"};
inline constexpr pg::Column<std::optional<Duration>> kTimeout{5, "timeout"};
inline constexpr pg::Column<std::optional<pg::Vector<pg::Text>>> kQueues{6, "queues"};
inline constexpr pg::Column<std::optional<pg::Json>> kMetadata{7, "metadata"};
inline constexpr pg::Column<std::optional<pg::Vector<pg::Text>>> kReach{8, "reach"};

inline constexpr pg::Index kPrimaryKey{0, "worker_pkey",
                                       "CREATE UNIQUE INDEX worker_pkey ON capstan.worker USING btree (name)",
                                       pg::PlainIndex{1, {0}, true}};
inline constexpr pg::Index kByToken{1, "worker_token_key",
                                    "CREATE UNIQUE INDEX worker_token_key ON capstan.worker USING btree (token)",
                                    pg::PlainIndex{1, {1}, true}};

extern pg::Table table;

}  // namespace capstan::schema::worker
