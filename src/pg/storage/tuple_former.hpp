// Making and reading heap tuples of wide rows that are mostly NULL. The server's functions spend time on every column,
// NULL or not. Call these under a guard.
#pragma once

#include <array>

#include "pg/server.hpp"

extern "C" {
#include <access/htup_details.h>
}

namespace capstan::pg {

// The same result as heap_deform_tuple's, for at most 64 columns.
void deform(HeapTuple tuple, TupleDesc description, Datum* datums, bool* nulls);

// For one table of at most 64 columns.
class TupleFormer : Pinned {
 public:
  ~TupleFormer();

  // The same tuple as heap_form_tuple's.
  HeapTuple form(TupleDesc description, Datum* datums, bool* nulls);

 private:
  // The columns that are not NULL, as a bit each and as a row type of their own.
  struct Shape {
    uint64_t columns = 0;
    TupleDesc description = nullptr;
  };

  TupleDesc description_of(uint64_t columns, TupleDesc whole);

  std::array<Shape, 16> shapes_{};
  size_t shapes_made_ = 0;
};

}  // namespace capstan::pg
