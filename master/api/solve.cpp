#include "master/api/call.h"
#include "master/api/determinants.h"
#include "master/api/hamiltonian.h"
#include "master/driver/calculation.h"

namespace sigmaq::api {
namespace {

Request request_of(Options options, const SpaceChoice& space) {
  Request request{.space = space.name,
                  .roots = options.roots,
                  .multiplicity = options.multiplicity,
                  .irrep = options.irrep,
                  .tol = options.tol,
                  .max_iterations = options.max_iterations,
                  .follows_guess = options.follows_guess,
                  .checkpoint = options.checkpoint,
                  .returns_wave_function = true};
  if (!options.guess.coefficients.empty() || !options.guess.determinants.alpha.empty()) {
    check_wave_function(options.guess);
    request.guess = listed(std::move(options.guess), true);
  }
  if (!space.determinants) return request;
  const Determinants& given = *space.determinants;
  check_determinants(given);
  if (given.is_product) {
    request.alpha_strings = strings_of(given, kAlpha);
    request.beta_strings = strings_of(given, kBeta);
    request.origin_of_strings = origin_of(given);
  } else {
    request.dets = listed({given});
  }
  return request;
}

Estimate estimate_of(const EnergyEstimate& estimate) { return {estimate.value, estimate.error}; }

void add_history(const SelectionHistory& selection, Result& result) {
  for (std::size_t k = 0; k < std::min(selection.states.size(), result.states.size()); ++k) {
    const SelectionHistory::State& known = selection.states[k];
    State& state = result.states[k];
    state.pt2 = estimate_of(known.pt2);
    state.why_no_full_ci = known.why_no_full_ci;
    if (known.full_ci) state.full_ci = estimate_of(*known.full_ci);
    if (known.excitation_with_pt2) state.excitation_with_pt2 = estimate_of(*known.excitation_with_pt2);
    if (known.excitation_in_full_ci) state.excitation_in_full_ci = estimate_of(*known.excitation_in_full_ci);
  }

  for (const SelectionStep& step : selection.steps) {
    Step& shown = result.steps.emplace_back(Step{step.determinants, {}, {}});
    for (const SelectionStep::State& state : step.states) {
      shown.energies.push_back(state.energy);
      shown.pt2.push_back(estimate_of(state.pt2));
    }
  }
}

Result calculate(const Hamiltonian& hamiltonian, Options options, SpaceChoice space,
                 std::optional<SelectionGoal> goal) {
  return reporting_bad_input([&] {
    const Machines machines = std::move(options.machines);
    Call call(machines, options.scratch);
    if (space.determinants && !goal)
      call.run().expect_work(double(space.determinants->size()), options.roots);
    Request request = request_of(std::move(options), space);
    request.goal = goal;
    Calculation calculation(hamiltonian.data().active, std::move(request), call.run());
    const bool stays_product = !goal && space.determinants && space.determinants->is_product &&
                               calculation.problem().added_spin_partners() == 0;
    if (!stays_product) space = {};
    sigmaq::Result found = calculation.run();
    auto& [solution, selection, seconds] = found;

    Result result{.converged = solution.converged(),
                  .why_not = solution.why_not.text(),
                  .iterations = solution.costs.iterations,
                  .products = solution.costs.products,
                  .natural_orbitals = solution.wave_function.origin.rotation,
                  .orbitals = found.orbitals()};
    for (const Solution::State& state : solution.states)
      result.states.push_back({state.energy, state.spin_squared, state.irrep, state.residual});
    if (selection) add_history(*selection, result);
    result.wave_function =
        stays_product ? published_over(std::move(*space.determinants), std::move(solution.wave_function))
                      : published(std::move(solution.wave_function));
    result.wave_function.orbital_labels = calculation.problem().symmetry.labels;
    return result;
  });
}

}  // namespace

Result solve(const Hamiltonian& hamiltonian, Options options, SpaceChoice space) {
  return calculate(hamiltonian, std::move(options), std::move(space), std::nullopt);
}

Result select(const Hamiltonian& hamiltonian, const Goal& goal, Options options, SpaceChoice start) {
  const OrbitalChoice orbitals = reporting_bad_input([&] {
    return orbital_choice(
        {.keep = goal.keep_orbitals, .natural = goal.natural_orbitals, .optimise = goal.optimise_orbitals});
  });
  return calculate(hamiltonian, std::move(options), std::move(start),
                   SelectionGoal{.most_determinants = goal.max_dets.value_or(kAnySize),
                                 .pt2_below = goal.pt2_below,
                                 .pt2_error = goal.pt2_error,
                                 .seed = goal.seed,
                                 .orbitals = orbitals,
                                 .needs_pt2 = goal.needs_pt2,
                                 .irreps = goal.irreps,
                                 .multiplicities = goal.multiplicities});
}

}  // namespace sigmaq::api
