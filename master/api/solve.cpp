#include <cmath>

#include "common/formats/active_orbitals.h"
#include "master/api/call.h"
#include "master/api/determinants.h"
#include "master/api/hamiltonian.h"
#include "master/selection/track_solver.h"

namespace sigmaq::api {
namespace {

void require_range(const char* name, int value, int least, int most) {
  if (value < least || value > most)
    throw InputError("{} is {}, but must be from {} to {}", name, value, least, most);
}

StateChoice states_of(const Options& options) {
  require_range("roots", options.roots, 1, kMostRoots);
  require_range("multiplicity", options.multiplicity.value_or(1), 1, kMostOrbitals + 1);
  require_range("irrep", options.irrep.value_or(1), kAllIrreps, 8);
  require_range("max_iterations", options.max_iterations, 1, INT32_MAX);
  if (!(options.tol > 0) || !std::isfinite(options.tol))
    throw InputError("tol is {}, but must be a positive number", options.tol);
  return {std::size_t(options.roots), options.multiplicity, options.irrep, options.tol};
}

sigmaq::WaveFunction take_guess(Options& options, const System& system) {
  WaveFunction guess = std::exchange(options.guess, {});
  if (guess.coefficients.empty() && guess.determinants.alpha.empty()) return {};
  check_wave_function(guess);
  check_fit(guess.determinants, system);
  return listed(guess, true);
}

// The solver can then change M_s for a multiplicity, and keep its product kernel.
bool is_full_ci(const StringProduct& product, const System& system, const StateChoice& states) {
  const auto is_complete = [&](const StringList& strings, int electrons) {
    double all = 1;
    for (int k = 0; k < electrons; ++k) all = all * (strings.orbitals() - k) / (k + 1);
    return electrons_in(strings[0]) == electrons && double(strings.size()) == all;
  };
  const auto [alpha, beta] = system.electrons;
  return is_complete(product.alpha, alpha) && is_complete(product.beta, beta) &&
         std::abs(alpha - beta) < states.multiplicity.value_or(INT32_MAX);
}

// A file's own coefficients become the guess, unless there is one.
sigmaq::SpaceChoice space_of(const SpaceChoice& space, const Hamiltonian::Data& data, StateChoice& states,
                             sigmaq::WaveFunction& guess) {
  if (space.name && space.determinants) throw InputError("name a space or give determinants, but not both");
  if (space.name) return level_named(*space.name);
  if (!space.determinants) {
    if (data.input->wave_function.determinants.size() == 0) return kFullCi;
    sigmaq::WaveFunction own = over_active_orbitals(data.input->wave_function, data.orbitals, &*data.file);
    if (guess.states.empty() && !own.states.empty()) guess = own;
    return std::move(own.determinants);
  }
  const Determinants& given = *space.determinants;
  check_determinants(given);
  check_fit(given, data.system);
  if (!given.is_product) return DeterminantList{strings_of(given, kAlpha), strings_of(given, kBeta)};
  StringProduct product{strings_of(given, kAlpha), strings_of(given, kBeta)};
  if (!is_full_ci(product, data.system, states)) return product;
  states.irrep = states.irrep.value_or(kAllIrreps);
  return kFullCi;
}

Result result_of(const Solution& solution) {
  Result result{solution.converged, in_own_terms(solution.why_not), {}, {}, solution.iterations,
                solution.products};
  for (const Solution::State& state : solution.states)
    result.states.push_back({state.energy, state.spin_squared, state.irrep, state.residual});
  return result;
}

SelectionGoal goal_of(const Goal& goal) {
  if (!goal.max_dets && !goal.pt2_below) throw InputError("say when to stop, with max_dets or pt2_below");
  return {.most_determinants = goal.max_dets.value_or(kAnySize),
          .pt2_below = goal.pt2_below,
          .pt2_error = goal.pt2_error,
          .seed = goal.seed,
          .uses_natural_orbitals = goal.natural_orbitals,
          .needs_pt2 = goal.needs_pt2};
}

SelectOptions select_options(const Options& options, Call& call) {
  SelectOptions settings;
  settings.resources = call.resources();
  settings.most_iterations = options.max_iterations;
  settings.is_distributed = options.machines.job_file.has_value();
  settings.follows_start = options.follows_guess;
  settings.computes_locally = options.machines.local_work;
  settings.checkpoint = options.checkpoint;
  settings.show_note = [&call](std::string_view note) { call.log(note); };
  settings.show_progress = [&call](double, std::string_view text) { call.log(text); };
  settings.scratch = options.scratch;
  return settings;
}

void add_perturbation(const Selection& selection, Result& result) {
  const auto publish = [](const EnergyEstimate& estimate) {
    return Estimate{estimate.value, estimate.error};
  };
  for (std::size_t k = 0; k < std::min(selection.states.size(), result.states.size()); ++k) {
    result.states[k].pt2 = publish(selection.states[k].pt2);
    if (const auto& full_ci = selection.states[k].full_ci) result.states[k].full_ci = publish(*full_ci);
  }
  for (const SelectionStep& step : selection.steps) {
    Step& published = result.steps.emplace_back(Step{step.determinants, {}, {}});
    for (const SelectionStep::State& state : step.states) {
      published.energies.push_back(state.energy);
      published.pt2.push_back(publish(state.pt2));
    }
  }
}

}  // namespace

Result solve(const Hamiltonian& hamiltonian, Options options, SpaceChoice space) {
  return reporting_bad_input([&] {
    Call call(options.machines);
    if (space.determinants) call.expect_determinants(double(space.determinants->size()));
    const System& system = hamiltonian.data().system;
    StateChoice states = states_of(options);
    sigmaq::WaveFunction guess = take_guess(options, system);
    sigmaq::SpaceChoice choice = space_of(space, hamiltonian.data(), states, guess);
    const Problem problem = make_problem(system, std::move(choice), states, call.resources().memory);
    call.expect_determinants(problem.determinants());
    const bool stays_product =
        space.determinants && space.determinants->is_product && std::ranges::max(problem.added_by_label) == 0;
    if (!stays_product) space = {};

    guess.states.resize(std::min(guess.states.size(), states.roots + 1));
    SolveOptions particulars;
    particulars.guess = std::move(guess);
    particulars.follows_guess = options.follows_guess;
    particulars.checkpoint = options.checkpoint;
    particulars.show_progress = [&](const SolveProgress& progress) { call.log(describe(progress)); };
    Solution solution =
        solve_for_selection(problem, call.executor(), select_options(options, call), std::move(particulars));

    Result result = result_of(solution);
    result.wave_function = stays_product
                               ? published_over(std::move(*space.determinants),
                                                std::move(solution.wave_function), problem.symmetry.labels)
                               : published(std::move(solution.wave_function), problem.symmetry.labels);
    return result;
  });
}

Result select(const Hamiltonian& hamiltonian, const Goal& goal, Options options) {
  return reporting_bad_input([&] {
    Call call(options.machines);
    const System& system = hamiltonian.data().system;
    const StateChoice states = states_of(options);
    const SelectionGoal limits = goal_of(goal);
    SelectOptions settings = select_options(options, call);
    settings.start = take_guess(options, system);
    Selection selection = sigmaq::select(system, states, limits, call.executor(), std::move(settings));
    Result result = result_of(selection.solution);
    add_perturbation(selection, result);
    auto& natural = selection.natural_orbitals;
    if (natural) result.natural_orbitals = std::move(natural->coefficients);
    result.wave_function = published(std::move(selection.solution.wave_function),
                                     natural ? natural->labels : symmetry_for(system, states).labels);
    return result;
  });
}

}  // namespace sigmaq::api
