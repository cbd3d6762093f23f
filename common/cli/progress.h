#pragma once

#include <string_view>

#include "common/support/monitor.h"

namespace sigmaq {

// Progress on standard error: a bar redrawn in place on a terminal, and a plain line in a log.
// These functions may be called from any thread.
void show_progress(double fraction, std::string_view text);

// A line that stays, on standard error. It ends any bar.
void show_note(std::string_view text);

// Clears the bar, before other output.
void end_progress();

// max_dets as --max-dets.
std::string as_option(Setting setting);

// Shows its lines with the functions above.
Monitor terminal_monitor(std::function<bool()> stop_requested = Monitor().stop_requested);

}  // namespace sigmaq
