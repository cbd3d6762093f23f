#pragma once

#include <chrono>
#include <string_view>

namespace sigmaq {

// Progress on standard error: a bar redrawn in place on a terminal, and a plain line in a log.
// These functions may be called from any thread.
void show_progress(double fraction, std::string_view text);

// A line that stays, on standard error. It ends any bar.
void show_note(std::string_view text);

// Clears the bar, before other output.
void end_progress();

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace sigmaq
