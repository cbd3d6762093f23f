#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "common/chemistry/wave_function.h"
#include "common/qmc/trial_function.h"

namespace sigmaq {

struct TrialRequest {
  std::filesystem::path trexio;
  // In place of the file's own determinants: over all its orbitals, or a file that read_determinants takes.
  std::optional<std::variant<std::filesystem::path, WaveFunction>> wave_function{};
  std::int64_t state = 0;                          // from 0; messages count from 1
  std::optional<std::size_t> most_determinants{};  // see qmc::truncate
  // Orbitals that are not orthonormal mostly mean a writer with other conventions, so they are refused.
  bool allows_nonorthogonal = false;
};

struct TrialInput {
  qmc::TrialFunction trial;        // with the cusp correction and a Jastrow factor without parameters
  std::string description;         // one line: electrons, basis, determinants
  std::vector<std::string> notes;  // what was assumed or left out, one line each
};

// Throws InputError.
TrialInput read_trial_function(const TrialRequest& request);

}  // namespace sigmaq
