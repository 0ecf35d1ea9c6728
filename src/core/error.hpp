// The error that features throw. An entry point raises it as a PostgreSQL error.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace capstan {

namespace sqlstate {
inline constexpr std::string_view kNullArgument = "22004";
inline constexpr std::string_view kInvalidValue = "22023";
inline constexpr std::string_view kOverLimit = "54000";
inline constexpr std::string_view kNotSupported = "0A000";
inline constexpr std::string_view kSchemaMismatch = "55000";
inline constexpr std::string_view kInternal = "XX000";
inline constexpr std::string_view kLeaseLost = "QC001";
inline constexpr std::string_view kWorkflowCancelled = "QC002";
inline constexpr std::string_view kKeyHeld = "QC003";
inline constexpr std::string_view kNotFound = "QC004";
inline constexpr std::string_view kInUse = "QC005";
inline constexpr std::string_view kReplayMismatch = "QC006";
inline constexpr std::string_view kWrongState = "QC007";
}  // namespace sqlstate

// Joins text and integers into a message.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string joined;
  const auto append = [&joined]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      joined += std::to_string(part);
    } else {
      joined += part;
    }
  };
  (append(parts), ...);
  return joined;
}

class Error : public std::exception {
 public:
  Error(std::string_view code, std::string message, std::string detail = {}, std::string hint = {})
      : code_(code), message_(std::move(message)), detail_(std::move(detail)), hint_(std::move(hint)) {}

  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }
  [[nodiscard]] const std::string& code() const { return code_; }
  [[nodiscard]] const std::string& detail() const { return detail_; }
  [[nodiscard]] const std::string& hint() const { return hint_; }

 private:
  std::string code_;
  std::string message_;
  std::string detail_;
  std::string hint_;
};

}  // namespace capstan
