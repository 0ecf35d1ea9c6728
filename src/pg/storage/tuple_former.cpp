#include "pg/storage/tuple_former.hpp"

#include <bit>
#include <cstring>

extern "C" {
#include <utils/memutils.h>
}

namespace capstan::pg {
namespace {

// A bit for each column that is not NULL.
uint64_t filled_columns(const bool* nulls, int width) {
  uint64_t null_columns = 0;
  int column = 0;
  if constexpr (std::endian::native == std::endian::little) {
    // The product gathers the low bits of eight flags in its top byte.
    constexpr uint64_t kGather = 0x0102040810204080;
    for (uint64_t flags = 0; column + 8 <= width; column += 8) {
      std::memcpy(&flags, nulls + column, sizeof(flags));
      null_columns |= (flags * kGather >> 56U) << static_cast<unsigned>(column);
    }
  }
  for (; column < width; ++column)
    null_columns |= static_cast<uint64_t>(nulls[column]) << static_cast<unsigned>(column);
  return ~null_columns & ((uint64_t{1} << static_cast<unsigned>(width)) - 1);
}

}  // namespace

void deform(HeapTuple tuple, TupleDesc description, Datum* datums, bool* nulls) {
  HeapTupleHeader header = tuple->t_data;
  const int width = description->natts;
  if (!HeapTupleHasNulls(tuple) || HeapTupleHeaderGetNatts(header) != width)
    return heap_deform_tuple(tuple, description, datums, nulls);

  uint64_t columns = 0;
  for (int byte = BITMAPLEN(width); byte-- > 0;) columns = columns << 8U | header->t_bits[byte];
  std::fill_n(datums, width, Datum{0});
  std::fill_n(nulls, width, true);
  char* data = reinterpret_cast<char*>(header) + header->t_hoff;
  for (uintptr_t offset = 0; columns != 0; columns &= columns - 1) {
    const int column = std::countr_zero(columns);
    const FormData_pg_attribute* attribute = TupleDescAttr(description, column);
    offset = att_align_pointer(offset, attribute->attalign, attribute->attlen, data + offset);
    datums[column] = fetchatt(attribute, data + offset);
    nulls[column] = false;
    offset = att_addlength_pointer(offset, attribute->attlen, data + offset);
  }
}

TupleFormer::~TupleFormer() {
  for (const Shape& shape : shapes_) {
    if (shape.description != nullptr) FreeTupleDesc(shape.description);
  }
}

TupleDesc TupleFormer::description_of(uint64_t columns, TupleDesc whole) {
  const auto* known = std::ranges::find(shapes_, columns, &Shape::columns);
  if (known != shapes_.end()) return known->description;

  MemoryContext caller_memory = MemoryContextSwitchTo(CacheMemoryContext);
  TupleDesc description = CreateTemplateTupleDesc(std::popcount(columns));
  MemoryContextSwitchTo(caller_memory);
  AttrNumber count = 0;
  for (uint64_t rest = columns; rest != 0; rest &= rest - 1)
    TupleDescCopyEntry(description, ++count, whole, static_cast<AttrNumber>(std::countr_zero(rest) + 1));
  const Shape oldest = std::exchange(shapes_[shapes_made_++ % shapes_.size()], {columns, description});
  if (oldest.description != nullptr) FreeTupleDesc(oldest.description);
  return description;
}

// A NULL takes no room among the data, so the data are those of the narrower row type. Only the header differs.
HeapTuple TupleFormer::form(TupleDesc description, Datum* datums, bool* nulls) {
  constexpr size_t kMostColumns = 64;
  std::array<Datum, kMostColumns> values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<bool, kMostColumns> no_nulls{};
  uint64_t columns = filled_columns(nulls, description->natts);
  int count = 0;
  for (uint64_t rest = columns; rest != 0; rest &= rest - 1) values[count++] = datums[std::countr_zero(rest)];
  if (count == 0 || count == description->natts) return heap_form_tuple(description, datums, nulls);

  TupleDesc narrow = description_of(columns, description);
  const int bitmap_size = BITMAPLEN(description->natts);
  const size_t header_size = MAXALIGN(SizeofHeapTupleHeader + bitmap_size);
  const size_t data_size = heap_compute_data_size(narrow, values.data(), no_nulls.data());
  auto* tuple = static_cast<HeapTuple>(palloc0(HEAPTUPLESIZE + header_size + data_size));
  tuple->t_len = header_size + data_size;
  tuple->t_data = reinterpret_cast<HeapTupleHeader>(reinterpret_cast<char*>(tuple) + HEAPTUPLESIZE);
  ItemPointerSetInvalid(&tuple->t_self);

  HeapTupleHeader header = tuple->t_data;
  ItemPointerSetInvalid(&header->t_ctid);
  HeapTupleHeaderSetNatts(header, description->natts);
  header->t_hoff = header_size;
  heap_fill_tuple(narrow, values.data(), no_nulls.data(), reinterpret_cast<char*>(header) + header_size, data_size,
                  &header->t_infomask, nullptr);
  header->t_infomask |= HEAP_HASNULL;
  for (int byte = 0; byte < bitmap_size; ++byte, columns >>= 8U) header->t_bits[byte] = static_cast<bits8>(columns);
  return tuple;
}

}  // namespace capstan::pg
