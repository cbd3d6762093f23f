#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "master/driver/destinations.h"
#include "master/selection/selection.h"

namespace sigmaq {

// In a file, or in memory and over the active orbitals.
using ListSource = std::variant<std::filesystem::path, WaveFunction>;
using StringSource = std::variant<std::filesystem::path, StringList>;

// Files of density matrices.
struct DensityRequest {
  std::filesystem::path path;
  int order = 2;
  bool by_spin = false;
  bool has_transitions = false;
};

// A solve or, with a goal, a selection. A message that is about one of these fields names it as a Setting.
struct Request {
  // At most one of these chooses the space, or the start of a selection. By default that is full CI, or a
  // TREXIO file's own determinants.
  std::optional<std::string> space{};
  std::optional<ListSource> dets{};
  std::optional<StringSource> alpha_strings{};
  std::optional<StringSource> beta_strings{};
  OrbitalOrigin origin_of_strings{};

  int roots = 1;
  std::optional<int> multiplicity{};
  std::optional<int> irrep{};  // from 1, or kAllIrreps
  double tol = 1e-5;
  int max_iterations = 1000;
  std::optional<ListSource> guess{};
  bool follows_guess = false;
  std::optional<SelectionGoal> goal{};
  std::optional<std::filesystem::path> checkpoint{};

  // What the result is to hold, and the files that are to be made of it.
  bool returns_wave_function = false;  // even if it has not converged
  bool finds_occupations = false;
  std::optional<std::filesystem::path> output{};
  std::optional<DensityRequest> rdm{};

  int all_roots() const { return roots * (goal ? int(goal->combinations()) : 1); }
};

struct OrbitalFlags {
  bool keep = false;
  bool natural = false;
  bool optimise = false;
};

// Throws InputError if more than one is set.
OrbitalChoice orbital_choice(const OrbitalFlags& flags);

// As far as that can be done without any file. Throws InputError.
void check_request(const Request& request);

// The files that it reads, and that of its wave function. Throws InputError if those clash.
Destinations destinations_of(const Request& request, const std::vector<std::filesystem::path>& other_inputs);

}  // namespace sigmaq
