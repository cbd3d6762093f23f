#pragma once

#include <span>

namespace sigmaq {

int select_command(std::span<char* const> arguments);

}  // namespace sigmaq
