#include "master/selection/selection.h"

#include <cmath>
#include <set>

#include "common/chemistry/spin.h"
#include "common/support/errors.h"
#include "master/density/density_calculator.h"
#include "master/selection/selector.h"
#include "master/selection/track_solver.h"

namespace sigmaq {
namespace {

// Natural orbitals hardly improve beyond this many determinants.
constexpr std::size_t kMostForNaturalOrbitals = 100000;

Problem whole_problem(System system, const StateChoice& states, const SelectOptions& options) {
  const DeterminantList& start = options.start.determinants;
  if (start.size() == 0 || !(options.start_chooses_states || options.follows_start))
    return make_problem(std::move(system), kFullCi, states, options.resources.memory);
  system.electrons = {electrons_in(start.alpha[0]), electrons_in(start.beta[0])};
  system.isym.reset();
  Problem whole = make_problem(std::move(system), kFullCi, states, options.resources.memory);
  if (whole.given_alpha_electrons != whole.system.electrons[kAlpha])
    throw InputError("--multiplicity {} is impossible with the M_s of the starting determinants",
                     states.multiplicity.value_or(0));
  if (states.irrep) return whole;
  std::set<int> irreps;
  for (std::size_t d = 0; d < start.size(); ++d)
    irreps.insert(
        whole.irrep_of(whole.symmetry.label_of(start.alpha[d]) ^ whole.symmetry.label_of(start.beta[d])));
  std::erase_if(whole.blocks, [&](const Problem::Block& block) {
    return !irreps.contains(whole.irrep_of(block.sector.label));
  });
  if (whole.blocks.empty())
    throw InputError("the irreps of the starting determinants hold no state of multiplicity {}",
                     states.multiplicity.value_or(0));
  return whole;
}

bool all_fits(const Problem& whole, const SelectionGoal& goal, const SelectOptions& options) {
  return !goal.pt2_below && whole.determinants() <= double(goal.most_determinants) &&
         plan_memory(whole, options.resources, {options.computes_locally, 2 * whole.states.roots})
                 .least_without_disk <= double(options.resources.memory);
}

// The full-CI kernel is much faster than a list of the same determinants.
std::optional<Selection> solve_if_all_fits(const Problem& whole, const SelectionGoal& goal,
                                           Executor& executor, const SelectOptions& options) {
  if (!all_fits(whole, goal, options)) return std::nullopt;
  SolveOptions particulars;
  particulars.guess = options.start;
  particulars.follows_guess = options.follows_start;
  particulars.checkpoint = options.checkpoint;
  particulars.finds_occupations = options.finds_occupations;
  particulars.show_progress = [&](const SolveProgress& progress) {
    options.show_progress(0.5, describe(progress));
  };
  Selection selection{solve_for_selection(whole, executor, options, std::move(particulars))};
  selection.determinants = std::size_t(whole.determinants(selection.solution.irreps()));
  // A state of an irrep that ISYM does not name has brought that irrep's determinants.
  if (selection.determinants > goal.most_determinants) return std::nullopt;
  if (!selection.solution.converged || !goal.needs_pt2) return selection;
  SelectionStep& step = selection.steps.emplace_back(SelectionStep{selection.determinants, {}});
  for (const Solution::State& state : selection.solution.states) {
    selection.states.push_back({{}, EnergyEstimate{state.energy, 0}});
    step.states.push_back(row_of(state, {}, state.irrep - 1));
  }
  options.show_step(step);
  return selection;
}

SelectionState resume(const SelectionCheckpoint& checkpoint, const Problem& whole, const SelectionGoal& goal,
                      const SelectOptions& options) {
  std::optional<SelectionState> saved = checkpoint.load(whole);
  if (!saved) return {};
  if (!saved->has_guards && total_size(saved->tracks) > goal.most_determinants)
    throw InputError(
        "the checkpoint {} has {} determinants already: raise --max-dets, or name another folder",
        checkpoint.path().string(), total_size(saved->tracks));
  options.show_note("resuming from the checkpoint " + checkpoint.path().string());
  return std::move(*saved);
}

SelectionGoal goal_for_natural_orbitals(const SelectionGoal& goal, const SelectOptions& options) {
  const std::size_t size =
      std::clamp(goal.most_determinants / 8, std::min<std::size_t>(goal.most_determinants, 5000),
                 kMostForNaturalOrbitals);
  return {.most_determinants =
              std::max(size, std::min(goal.most_determinants, options.start.determinants.size())),
          .pt2_below = goal.pt2_below ? std::optional(4 * *goal.pt2_below) : std::nullopt,
          .pt2_error = {},
          .needs_pt2 = false};
}

}  // namespace

Problem in_natural_orbitals(Problem whole, const NaturalOrbitals& orbitals) {
  whole.system = rotate(whole.system, orbitals);
  whole.symmetry.labels = orbitals.labels;
  return whole;
}

void check_goal(const SelectionGoal& goal) {
  if (goal.pt2_below && !(*goal.pt2_below > 0 && std::isfinite(*goal.pt2_below)))
    throw InputError("--pt2-below is {}, but must be a positive number", *goal.pt2_below);
  if (goal.pt2_error && !(*goal.pt2_error >= 0 && std::isfinite(*goal.pt2_error)))
    throw InputError("--pt2-error is {}, but must be 0 or a positive number", *goal.pt2_error);
}

Selection select(const System& system, const StateChoice& states, const SelectionGoal& goal,
                 Executor& executor, SelectOptions options) {
  check_goal(goal);
  if (goal.most_determinants < states.roots)
    throw InputError("--max-dets {} is too small for {} roots", goal.most_determinants, states.roots);
  if (goal.uses_natural_orbitals && !system.integrals.is_restricted())
    throw InputError(
        "--natural-orbitals needs restricted orbitals: these integrals differ between the spins");
  const Problem whole = whole_problem(system, states, options);
  options.start = shift_spin_projection(std::move(options.start), whole.given_alpha_electrons);
  if (options.start.determinants.size() == 0) options.start = {};
  const bool ends_as_full_ci = goal.uses_natural_orbitals && all_fits(whole, goal, options);
  if (!goal.uses_natural_orbitals)
    if (auto selection = solve_if_all_fits(whole, goal, executor, options)) return std::move(*selection);
  if (const std::string why = why_too_large(whole, goal.most_determinants, options);
      !why.empty() && !goal.pt2_below && !ends_as_full_ci)
    throw InputError("{}: lower --max-dets", why);

  std::unique_ptr<SelectionCheckpoint> checkpoint;
  SelectionState state;
  if (options.checkpoint) {
    checkpoint = std::make_unique<SelectionCheckpoint>(*options.checkpoint, whole, options.start, goal);
    state = resume(*checkpoint, whole, goal, options);
  }
  if (!goal.uses_natural_orbitals)
    return run_selection(whole, goal, executor, options, checkpoint.get(), std::move(state));
  if (!state.natural_orbitals) {
    const auto show_step = std::exchange(options.show_step, SelectOptions().show_step);
    Selection first = run_selection(whole, goal_for_natural_orbitals(goal, options), executor, options,
                                    checkpoint.get(), std::move(state));
    options.show_step = show_step;
    if (!first.solution.converged && !first.is_cut_short) return first;
    options.show_note(
        fmt::format("starting again in the natural orbitals of {} determinants", first.determinants));
    WaveFunctionDensities densities(first.solution.wave_function, whole.symmetry, executor,
                                    options.resources);
    state = {
        .iterations = first.solution.iterations,
        .products = first.solution.products,
        .natural_orbitals = natural_orbitals(densities.average(1).one_body_total(), whole.symmetry.labels)};
  }
  options.start = {};
  const Problem rotated = in_natural_orbitals(whole, *state.natural_orbitals);
  if (checkpoint)
    options.checkpoint = checkpoint->folder_of_solve({}, states.roots, rotated.system.integrals);
  if (auto selection = solve_if_all_fits(rotated, goal, executor, options)) {
    selection->solution.iterations += state.iterations;
    selection->solution.products += state.products;
    selection->natural_orbitals = std::move(state.natural_orbitals);
    return std::move(*selection);
  }
  return run_selection(rotated, goal, executor, options, checkpoint.get(), std::move(state));
}

}  // namespace sigmaq
