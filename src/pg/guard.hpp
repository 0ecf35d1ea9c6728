// The bridge between the server's errors (longjmp) and C++ exceptions.
#pragma once

#include <exception>
#include <string_view>
#include <type_traits>

#include "core/error.hpp"
#include "core/function_ref.hpp"

namespace capstan::pg {

// An error that the server raised. Whoever catches it must rethrow it or roll back the (sub)transaction.
class ServerError : public Error {
 public:
  using Error::Error;
};

// The two halves of guard.
bool succeeds(FunctionRef<void()> body);
[[noreturn]] void throw_kept_error();

// Calls into the server, and throws its error as a ServerError.
// The body may be jumped out of: it must not throw, nor own anything with a destructor.
template <class Body>
auto guard(const Body& body) {
  using Result = decltype(body());
  if constexpr (std::is_void_v<Result>) {
    if (!succeeds(body)) throw_kept_error();
  } else {
    Result result{};
    if (!succeeds([&] { result = body(); })) throw_kept_error();
    return result;
  }
}

// For destructors: gives a server resource back, unless an exception is on its way to an abort that will.
void release(FunctionRef<void()> body) noexcept;

// For code that the server calls: runs the body, and raises any exception as a server error.
// The caller may be jumped out of.
void raise_exceptions(FunctionRef<void()> body) noexcept;

// Throws if the query was cancelled. Every loop without a small bound calls this.
void check_interrupts();

// Writes a line to the server log, without the running statement, which may hold a payload.
void log_line(std::string_view message);

}  // namespace capstan::pg
