#include "master/driver/request.h"

#include <cmath>

#include "common/formats/output.h"

namespace sigmaq {
namespace {

constexpr int kMostIrreps = 8;

void check_each(Setting setting, const std::vector<int>& values, int most) {
  for (const int value : values) {
    require_range(setting, value, 1, most);
    if (std::ranges::count(values, value) > 1) throw InputError("{} names {} twice", setting, value);
  }
}

void check_goal(const SelectionGoal& goal, int roots) {
  check_each({"irrep"}, goal.irreps, kMostIrreps);
  check_each({"multiplicity"}, goal.multiplicities, kMostOrbitals + 1);
  if (goal.most_determinants == kAnySize && !goal.pt2_below)
    throw InputError("say where to stop, with {} or {}", Setting{"max_dets"}, Setting{"pt2_below"});
  if (goal.most_determinants < std::size_t(roots))
    throw InputError("{} {} is too small for {} root{}", Setting{"max_dets"}, goal.most_determinants, roots,
                     roots == 1 ? "" : "s");
  if (goal.pt2_below) require_positive({"pt2_below"}, std::abs(*goal.pt2_below));
  if (goal.pt2_error && !(*goal.pt2_error >= 0 && std::isfinite(*goal.pt2_error)))
    throw InputError("{} is {}, but must be 0 or a positive number", Setting{"pt2_error"}, *goal.pt2_error);
}

void check_densities(const DensityRequest& rdm, int roots) {
  const Setting transitions{"rdm_transitions"};
  if (rdm.path.empty() || rdm.path == "-")
    throw InputError("{} needs the name of a file or a folder", Setting{"rdm"});
  if (rdm.order != 1 && rdm.order != 2)
    throw InputError("{} is {}, but must be 1 or 2", Setting{"rdm_order"}, rdm.order);
  if (rdm.has_transitions && has_trexio_extension(rdm.path))
    throw InputError("TREXIO output has no place for {}: give {} a name for .npy files", transitions,
                     Setting{"rdm"});
  if (rdm.has_transitions && roots < 2)
    throw InputError("{} needs {} 2 or more", transitions, Setting{"roots"});
}

}  // namespace

OrbitalChoice orbital_choice(const OrbitalFlags& flags) {
  if (int(flags.keep) + int(flags.natural) + int(flags.optimise) > 1)
    throw InputError("{}, {} and {} each choose the orbitals: give one of them", Setting{"keep_orbitals"},
                     Setting{"natural_orbitals"}, Setting{"optimise_orbitals"});
  if (flags.keep) return OrbitalChoice::kKeep;
  if (flags.natural) return OrbitalChoice::kNatural;
  return flags.optimise ? OrbitalChoice::kOptimise : OrbitalChoice::kAutomatic;
}

void check_request(const Request& request) {
  if (int(request.space.has_value()) + int(request.dets.has_value()) +
          int(request.alpha_strings.has_value()) >
      1)
    throw InputError("{}, {} and {} each choose the space: give one of them", Setting{"space"},
                     Setting{"dets"}, Setting{"alpha_strings"});
  if (request.beta_strings && !request.alpha_strings)
    throw InputError("{} needs {}", Setting{"beta_strings"}, Setting{"alpha_strings"});
  if (request.space) level_named(*request.space);
  require_range({"roots"}, request.roots, 1, kMostRoots);
  require_range({"multiplicity"}, request.multiplicity.value_or(1), 1, kMostOrbitals + 1);
  if (request.irrep && (*request.irrep < kAllIrreps || *request.irrep > kMostIrreps))
    throw InputError("{} is {}, but must be a number from 1 to {}, or all", Setting{"irrep"}, *request.irrep,
                     kMostIrreps);
  require_positive({"tol"}, request.tol);
  require_range({"max_iterations"}, request.max_iterations, 1, INT32_MAX);
  if (request.goal) check_goal(*request.goal, request.all_roots());
  if (request.rdm) check_densities(*request.rdm, request.all_roots());
}

Destinations destinations_of(const Request& request, const std::vector<std::filesystem::path>& other_inputs) {
  Destinations destinations;
  for (const std::filesystem::path& input : other_inputs) destinations.add_input(input);
  const auto add_if_file = [&](const auto& source) {
    if (source && source->index() == 0) destinations.add_input(std::get<0>(*source));
  };
  add_if_file(request.dets);
  add_if_file(request.alpha_strings);
  add_if_file(request.beta_strings);
  // The wave function alone may replace the guess.
  const int files = !request.output ? 0 : is_trexio_output(*request.output) ? request.all_roots() : 1;
  for (int state = 0; state < files; ++state)
    destinations.claim({"output"}, trexio_state_path(*request.output, state));
  add_if_file(request.guess);
  return destinations;
}

}  // namespace sigmaq
