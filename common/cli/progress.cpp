#include "common/cli/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

namespace sigmaq {
namespace {

constexpr std::string_view kClearLine = "\r\033[K";

// A full or closed log must not end a solve, so a failed write is ignored.
void emit(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

void show_progress(double fraction, std::string_view text) {
  winsize terminal{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0) return emit(fmt::format("{}\n", text));
  constexpr int kWidth = 16;
  const std::string filled(int(std::clamp(fraction, 0.0, 1.0) * kWidth), '#');
  const std::string line = fmt::format("[{:.<{}}] {}", filled, kWidth, text);
  emit(fmt::format("{}{}", kClearLine,
                   line.substr(0, terminal.ws_col > 0 ? terminal.ws_col - 1 : line.size())));
}

void show_note(std::string_view text) {
  end_progress();
  emit(fmt::format("{}\n", text));
}

std::string as_option(Setting setting) {
  std::string option = "--" + as_field(setting);
  std::ranges::replace(option, '_', '-');
  return option;
}

Monitor terminal_monitor(std::function<bool()> stop_requested) {
  return {.note = [](const Notice& note) { show_note(note.text(as_option)); },
          .progress = show_progress,
          .stop_requested = std::move(stop_requested)};
}

void end_progress() {
  if (isatty(STDERR_FILENO) != 0) emit(std::string(kClearLine));
}

}  // namespace sigmaq
