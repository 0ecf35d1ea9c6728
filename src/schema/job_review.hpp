// Written by ./dev generate from src/queue/store/tables.sql. Do not edit.
#pragma once

#include "pg/storage/row.hpp"

namespace capstan::schema::job_review {

inline constexpr pg::Column<int64_t> kId{0, "id"};
inline constexpr pg::Column<int64_t> kFirstChild{1, "first_child"};
inline constexpr pg::Column<int64_t> kLastChild{2, "last_child"};
inline constexpr pg::Column<int32_t> kTries{3, "tries"};
inline constexpr pg::Column<char> kCause{4, "cause"};
inline constexpr pg::Column<std::optional<Place>> kPlace{5, "place"};

inline constexpr pg::Index kPrimaryKey{0, "job_review_pkey",
                                       "CREATE UNIQUE INDEX job_review_pkey ON capstan.job_review USING btree (place)",
                                       pg::PlainIndex{1, {5}, true}};
inline constexpr pg::Index kBySuperseded{
    1, "job_review_superseded",
    "CREATE INDEX job_review_superseded ON capstan.job_review USING btree (id) WHERE (cause = 's'::\"char\")"};

extern pg::Table table;

}  // namespace capstan::schema::job_review
