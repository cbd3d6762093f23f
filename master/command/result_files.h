#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

namespace sigmaq {

// Where an option sends a result, if it was given. "-" is standard output.
struct ResultFile {
  std::string_view option;
  std::optional<std::filesystem::path> path;
};

// Neither need exist yet.
bool is_one_file(const std::filesystem::path& first, const std::filesystem::path& second);

// A result must neither replace an input or another result, nor be lost for want of a folder.
void check_result_files(std::span<const ResultFile> results, std::span<const std::filesystem::path> inputs);

void write_result(const std::filesystem::path& path, std::string_view text);

// Ask last, so that a closed pipe loses no file.
void check_standard_output();

}  // namespace sigmaq
