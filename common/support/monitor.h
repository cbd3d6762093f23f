#pragma once

#include <functional>

#include "common/support/errors.h"

namespace sigmaq {

// How a calculation reaches whoever runs it. By default it is silent and never stops.
struct Monitor {
  // A line that stays.
  std::function<void(const Notice&)> note = [](const Notice&) {};
  // A line that the next replaces, and the share of the work that is done.
  std::function<void(double, std::string_view)> progress = [](double, std::string_view) {};
  std::function<bool()> stop_requested = [] { return false; };

  void stop_if_requested() const {
    if (stop_requested()) throw Stopped("stopped by a signal");
  }
};

}  // namespace sigmaq
