#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace sigmaq {

// Bad input or usage. The message is one line that names the cause.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The run was asked to end before it had its answer.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sigmaq
