#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "common/support/resources.h"
#include "master/command/densities.h"
#include "master/selection/selection.h"

namespace sigmaq {

// The command line of `sigmaq solve`, `select` or `info`, checked as far as it can be without any file.
struct Request {
  using OptionalPath = std::optional<std::filesystem::path>;

  std::filesystem::path input;
  std::optional<int> excitation_level;
  OptionalPath determinants, alpha_strings, beta_strings;
  int frozen = 0;
  std::optional<int> active;
  StateChoice states;
  std::uint32_t most_iterations = 0;
  Resources resources;
  OptionalPath json, output, guess, checkpoint, scratch, job_file;
  bool local_work = true;
  std::optional<DensityRequest> densities;
  SelectionGoal goal;
  OptionalPath plot;
};

// Returns nothing when it has answered --help or --version.
std::optional<Request> parse_request(std::span<char* const> arguments, std::string_view usage,
                                     bool selects = false);

}  // namespace sigmaq
