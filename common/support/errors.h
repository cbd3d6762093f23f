#pragma once

#include <cmath>
#include <stdexcept>
#include <utility>

#include "common/support/notice.h"

namespace sigmaq {

// An error whose message an interface can put in its own terms.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(Notice::Format<Args...> format, Args&&... args)
      : Error(std::in_place, Notice(format, std::forward<Args>(args)...)) {}

  const Notice& notice() const { return notice_; }

 private:
  Error(std::in_place_t /*tag*/, Notice notice)
      : std::runtime_error(notice.text()), notice_(std::move(notice)) {}

  Notice notice_;
};

// Bad input or usage. The message is one line that names the cause.
class InputError : public Error {
 public:
  using Error::Error;
};

// The job is refused before it has run out of memory.
class TooLittleMemory : public InputError {
 public:
  using InputError::InputError;
};

// The run was asked to end, or had to, before it had its answer.
class Stopped : public Error {
 public:
  using Error::Error;
};

template <class Number>
void require_range(Setting setting, Number value, Number least, Number most) {
  if (!(value >= least && value <= most))
    throw InputError("{} is {}, but must be from {} to {}", setting, value, least, most);
}

inline void require_positive(Setting setting, double value) {
  if (!(value > 0) || !std::isfinite(value))
    throw InputError("{} is {}, but must be a positive number", setting, value);
}

}  // namespace sigmaq
