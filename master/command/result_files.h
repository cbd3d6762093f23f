#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace sigmaq {

// "-" is standard output.
void write_result(const std::filesystem::path& path, std::string_view text);

// Tries every one, so that a failure loses no other result. Shows each failure but the last, which it throws.
void write_each(const std::vector<std::function<void()>>& writers);

}  // namespace sigmaq
