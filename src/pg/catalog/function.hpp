// Looking up functions. Everything here needs a transaction.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace capstan::pg {

// A function that takes one jsonb value, or nothing. It is kept by name, which a dump carries and an OID is not.
struct FunctionName {
  std::string schema;
  std::string name;
  bool takes_json = false;

  // As in public.resize, with quotes where they are needed.
  [[nodiscard]] std::string qualified() const;
  [[nodiscard]] std::string signature() const { return qualified() + (takes_json ? "(jsonb)" : "()"); }
};

// Reads a signature, or a name that only one function has, on the caller's search path. Throws 22023 unless it
// names a plain function that takes jsonb or nothing and returns at most one value.
FunctionName parse_function(std::string_view argument, std::string_view signature);

std::optional<uint32_t> find_function(const FunctionName& function);
// In the schema capstan, where no two share a name.
uint32_t own_function(const char* name);

}  // namespace capstan::pg
