#include "master/selection/selection.h"

#include <cmath>
#include <set>

#include "common/chemistry/spin.h"
#include "common/support/errors.h"
#include "master/density/density_calculator.h"
#include "master/selection/irrep_solver.h"
#include "master/selection/selector.h"

namespace sigmaq {
namespace {

// Natural orbitals hardly improve beyond this many determinants.
constexpr std::size_t kMostForNaturalOrbitals = 100000;

Problem whole_problem(System system, const StateChoice& states, const SelectOptions& options,
                      std::size_t memory) {
  const DeterminantList& start = options.start.determinants;
  if (start.size() == 0 || !(options.start_chooses_states || options.follows_start))
    return make_problem(std::move(system), kFullCi, states, memory);
  system.electrons = {electrons_in(start.alpha[0]), electrons_in(start.beta[0])};
  system.isym.reset();
  Problem whole = make_problem(std::move(system), kFullCi, states, memory);
  if (whole.given_alpha_electrons != whole.system.electrons[kAlpha])
    throw InputError(
        "{} {} is impossible with the M_s of the starting determinants, which have {} alpha and {} beta "
        "electrons: start from a lower M_s",
        Setting{"multiplicity"}, states.multiplicity.value_or(0), whole.system.electrons[kAlpha],
        whole.system.electrons[kBeta]);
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

bool all_fits(const Problem& whole, const SelectionGoal& goal, const Workplace& workplace,
              const SelectOptions& options) {
  return !goal.pt2_below && whole.most_in_wave_function() <= double(goal.most_determinants) &&
         plan_memory(whole, workplace, options.afterwards).least_without_disk <=
             double(workplace.resources.memory);
}

// The full-CI kernel is much faster than a list of the same determinants.
Selection solve_whole(const Problem& whole, const SelectionGoal& goal, const Workplace& workplace,
                      SelectOptions options) {
  Selection selection{solve(whole, workplace,
                            {.most_iterations = options.most_iterations,
                             .guess = std::make_shared<const WaveFunction>(std::move(options.start)),
                             .follows_guess = options.follows_start,
                             .checkpoint = options.checkpoint,
                             .afterwards = options.afterwards,
                             .keeps_unconverged = true,
                             .finds_occupations = options.finds_occupations})};
  SelectionHistory& history = selection.history;
  history.determinants = std::size_t(whole.in_wave_function(selection.solution.irreps()));
  if (!selection.solution.converged() || !goal.needs_pt2) return selection;
  SelectionStep& step = history.steps.emplace_back(SelectionStep{history.determinants, {}});
  for (const Solution::State& state : selection.solution.states) {
    history.states.push_back({{}, EnergyEstimate{state.energy, 0}});
    step.states.push_back(row_of(state, {}, state.irrep - 1));
  }
  options.show_step(step);
  return selection;
}

SelectionState resume(const SelectionCheckpoint& checkpoint, const SelectionGoal& goal,
                      const WaveFunction& start, const Monitor& monitor) {
  std::optional<SelectionState> saved = checkpoint.load(start);
  if (!saved) return {};
  if (!saved->has_guards && total_size(saved->irrep_spaces) > goal.most_determinants)
    throw InputError("the checkpoint {} has {} determinants already: raise {}, or name another folder",
                     checkpoint.path().string(), total_size(saved->irrep_spaces), Setting{"max_dets"});
  monitor.note({"resuming from the checkpoint {}", checkpoint.path().string()});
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

void require_room(const Problem& whole, const SelectionGoal& goal, const Workplace& workplace,
                  const SelectOptions& options) {
  if (const double needed = memory_used() + bytes_to_rotate(whole.system);
      goal.uses_natural_orbitals && needed > double(workplace.resources.memory))
    throw InputError("{} needs {} of memory to rotate the integrals, and {} are allowed",
                     Setting{"natural_orbitals"}, format_need(needed),
                     format_bytes(double(workplace.resources.memory)));
  if (goal.pt2_below || all_fits(whole, goal, workplace, options)) return;
  if (const Notice why = why_too_large(whole, goal.most_determinants, 0, workplace, options); !why.empty())
    throw InputError("{}: lower {}", why, Setting{"max_dets"});
}

}  // namespace

Selection select(const System& system, const StateChoice& states, const SelectionGoal& goal,
                 const Workplace& workplace, SelectOptions options) {
  if (goal.uses_natural_orbitals && !system.integrals.is_restricted())
    throw InputError("{} needs restricted orbitals: these integrals differ between the spins",
                     Setting{"natural_orbitals"});
  Problem whole = whole_problem(system, states, options, workplace.resources.memory);
  options.afterwards.keeps_wave_function = true;
  options.start = shift_spin_projection(std::move(options.start), whole.given_alpha_electrons);
  if (options.start.determinants.size() == 0) options.start = {};
  require_room(whole, goal, workplace, options);
  if (!goal.uses_natural_orbitals && all_fits(whole, goal, workplace, options))
    return solve_whole(whole, goal, workplace, std::move(options));

  std::unique_ptr<SelectionCheckpoint> checkpoint;
  SelectionState state;
  if (options.checkpoint) {
    checkpoint = std::make_unique<SelectionCheckpoint>(*options.checkpoint, whole, options.start, goal);
    state = resume(*checkpoint, goal, options.start, workplace.monitor);
  }
  if (!goal.uses_natural_orbitals)
    return run_selection(whole, goal, workplace, options, checkpoint.get(), std::move(state));
  if (!state.natural_orbitals) {
    const auto show_step = std::exchange(options.show_step, SelectOptions().show_step);
    Selection first = run_selection(whole, goal_for_natural_orbitals(goal, options), workplace, options,
                                    checkpoint.get(), std::move(state));
    options.show_step = show_step;
    if (!first.solution.converged() && !first.history.is_cut_short) return first;
    workplace.monitor.note(
        {"starting again in the natural orbitals of {} determinants", first.history.determinants});
    WaveFunctionDensities densities(first.solution.wave_function, whole.symmetry, workplace);
    state = {
        .iterations = first.solution.costs.iterations,
        .products = first.solution.costs.products,
        .natural_orbitals = natural_orbitals(densities.average(1).one_body_total(), whole.symmetry.labels)};
  }
  options.start = {};
  whole.system = rotate(whole.system, state.natural_orbitals->coefficients);
  whole.symmetry.labels = state.natural_orbitals->labels;
  if (!all_fits(whole, goal, workplace, options))
    return run_selection(whole, goal, workplace, options, checkpoint.get(), std::move(state));
  if (checkpoint) options.checkpoint = checkpoint->folder_of_solve({}, states.roots, whole.system.integrals);
  Selection selection = solve_whole(whole, goal, workplace, std::move(options));
  selection.solution.costs.iterations += state.iterations;
  selection.solution.costs.products += state.products;
  selection.history.natural_orbitals = std::move(state.natural_orbitals);
  return selection;
}

}  // namespace sigmaq
