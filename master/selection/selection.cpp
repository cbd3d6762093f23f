#include "master/selection/selection.h"

#include <cmath>

#include "common/chemistry/spin.h"
#include "common/support/errors.h"
#include "common/support/stopwatch.h"
#include "master/selection/extrapolation.h"
#include "master/selection/growth.h"
#include "master/selection/irrep_solver.h"
#include "master/selection/orbital_trials.h"

namespace sigmaq {
namespace {

// Mean fields may take this share of a selection's work, and at least so many operations: about a second's.
constexpr double kShareForMeanFields = 0.05;
constexpr double kLeastForMeanFields = 2e10;

// A selection that ends at a PT2 is planned for this size. Once it has passed the other, its trend tells
// more.
constexpr double kAssumedSize = 100000;
constexpr std::size_t kSizeThatShowsTheTrend = 15000;

bool all_fits(const SelectionTask& task) {
  const Problem& whole = task.problem.groups.front();
  return task.problem.groups.size() == 1 && !task.goal.pt2_below &&
         whole.most_in_wave_function() <= double(task.goal.most_determinants) &&
         plan_memory(whole, task.workplace, task.options.afterwards).least_without_disk <=
             double(task.workplace.resources.memory);
}

// The full-CI kernel is much faster than a list of the same determinants.
Selection solve_whole(const SelectionTask& task) {
  const Problem& whole = task.problem.groups.front();
  const SelectOptions& options = task.options;
  Selection selection{solve(
      whole, task.workplace,
      {.most_iterations = options.most_iterations,
       .guess = {std::shared_ptr<void>(), &options.start},
       .follows_guess = options.follows_start,
       .checkpoint = task.checkpoint != nullptr
                         ? task.checkpoint->folder_of_solve({}, whole.states.roots, whole.system.integrals)
                         : options.checkpoint,
       .afterwards = options.afterwards,
       .keeps_unconverged = true,
       .finds_occupations = options.finds_occupations})};
  SelectionHistory& history = selection.history;
  history.determinants = std::size_t(whole.in_wave_function(selection.solution.irreps()));
  if (!selection.solution.converged() || !task.goal.needs_pt2) return selection;
  SelectionStep& step = history.steps.emplace_back(SelectionStep{history.determinants, {}});
  for (const Solution::State& state : selection.solution.states)
    step.states.push_back({.energy = state.energy,
                           .pt2 = {},
                           .label = state.irrep - 1,
                           .multiplicity = multiplicity_of(state)});
  history.states.resize(step.states.size());
  add_estimates(history, std::vector<UpperBound>(step.states.size()));
  options.show_step(step);
  return selection;
}

bool must_rotate(const SelectionGoal& goal) {
  return goal.orbitals == OrbitalChoice::kNatural || goal.orbitals == OrbitalChoice::kOptimise;
}

void require_feasible(const SelectionTask& task) {
  const SelectionGoal& goal = task.goal;
  const auto allowed = double(task.workplace.resources.memory);
  const Setting choice{goal.orbitals == OrbitalChoice::kNatural ? "natural_orbitals" : "optimise_orbitals"};
  if (must_rotate(goal) && !task.problem.is_restricted())
    throw InputError("{} needs restricted orbitals: these integrals differ between the spins", choice);
  if (const double needed = memory_used() + bytes_to_rotate(task.problem.system());
      must_rotate(goal) && needed > allowed)
    throw InputError("{} needs {} of memory to rotate the integrals, and {} are allowed", choice,
                     format_need(needed), format_bytes(allowed));
  if (goal.pt2_below || all_fits(task)) return;
  if (const Notice why = why_too_large(task.problem, goal.most_determinants, 0, task.workplace, task.options);
      !why.empty())
    throw InputError("{}: lower {}", why, Setting{"max_dets"});
}

SelectionState resume(const SelectionTask& task) {
  std::optional<SelectionState> saved =
      task.checkpoint != nullptr ? task.checkpoint->load(task.options.start) : std::nullopt;
  if (!saved) return {};
  const std::string name = task.checkpoint->path().string();
  const std::size_t size = total_size(saved->growth.irrep_spaces);
  if (saved->growth.phase != Phase::kFindingStates && size > task.goal.most_determinants)
    throw InputError("the checkpoint {} has {} determinants already: raise {}, or name another folder", name,
                     size, Setting{"max_dets"});
  task.workplace.monitor.note({"resuming from the checkpoint {}{}", name,
                               saved->orbitals ? ", whose orbitals stay: " + saved->orbitals->name() : ""});
  return std::move(*saved);
}

// From the mean fields, through the choice of orbitals, to the selection in those.
class Course {
 public:
  explicit Course(const SelectionTask& task)
      : task_(task),
        state_(resume(task)),
        resumed_steps_(state_.growth.steps.size()),
        resumed_iterations_(state_.growth.iterations) {
    // Trials that are under way go on under the plan that began them.
    if (state_.trials.empty() || state_.expected_size == 0)
      state_.expected_size =
          std::min(task.goal.pt2_below ? kAssumedSize : HUGE_VAL, double(task.goal.most_determinants));
  }

  Selection run() {
    Selection selection;
    try {
      selection = state_.orbitals
                      ? select_in({*state_.orbitals, task_.problem.in_orbitals(*state_.orbitals), {}})
                      : select_anew();
    } catch (const Stopped& stop) {
      selection.solution.why_not = {"{}, before the first step", stop.notice()};
    }
    selection.solution.costs.resumed_iterations += resumed_iterations_;
    selection.history.resumed_steps = resumed_steps_;
    selection.history.orbital_seconds = orbital_seconds_;
    selection.history.orbitals = state_.orbitals.value_or(SelectionOrbitals());
    return selection;
  }

 private:
  MeanFieldStarts& mean_fields() {
    if (mean_fields_) return *mean_fields_;
    const Stopwatch clock;
    const double cost = cost_of_selection(orbital_facts(task_, state_.expected_size));
    // A start that is followed is the user's choice of state, whatever lies below it.
    mean_fields_.emplace(task_.problem, task_.options.follows_start
                                            ? 0
                                            : std::max(kLeastForMeanFields, kShareForMeanFields * cost));
    if (state_.evidence.empty()) state_.evidence = mean_fields_->evidence(task_.problem);
    orbital_seconds_ += clock.seconds();
    return *mean_fields_;
  }

  std::vector<StartingConfigurations> with_mean_fields(std::vector<StartingConfigurations> starts,
                                                       const std::vector<double>& rotation) {
    for (StartingConfigurations& start : mean_fields().configurations(rotation))
      starts.push_back(std::move(start));
    return starts;
  }

  Selection select_anew() {
    OrbitalPlan plan = plan_for(task_, mean_fields(), state_.expected_size);
    if (task_.goal.needs_pt2 || task_.goal.pt2_below) check_in_other_orbitals();
    ChosenOrbitals chosen = chosen_within_memory(plan);
    if (!plan.keeps_orbitals() || !task_.goal.pt2_below) return select_in(std::move(chosen));

    if (std::optional<Selection> small = select_until_the_trend_shows(std::move(chosen.starts)))
      return std::move(*small);
    plan = plan_for(task_, mean_fields(), state_.expected_size);
    if (plan.keeps_orbitals()) return select_in({{}, task_.problem, {}});
    state_.orbitals.reset();
    state_.growth = {};
    return select_in(chosen_within_memory(plan));
  }

  void check_in_other_orbitals() {
    MeanFieldStarts& starts = mean_fields();
    const Stopwatch clock;
    check_in_local_orbitals(task_, starts, state_.expected_size, state_);
    orbital_seconds_ += clock.seconds();
  }

  // Its steps are shown only once they are known to be the result's.
  std::optional<Selection> select_until_the_trend_shows(std::vector<StartingConfigurations> starts) {
    SelectOptions silent = task_.options;
    silent.show_step = SelectOptions().show_step;
    const SelectionTask task{task_.problem, task_.goal, task_.workplace, silent, task_.checkpoint};
    state_.orbitals.emplace();
    state_.growth = begin_growth(task, with_mean_fields(std::move(starts), {}));
    std::optional<Selection> selection = run_selection(task, state_, kSizeThatShowsTheTrend);
    if (selection) {
      for (const SelectionStep& step : selection->history.steps) task_.options.show_step(step);
    } else if (const std::vector<SelectionStep>& steps = state_.growth.steps; steps.size() >= 2) {
      // The PT2 falls faster later on than it does at first.
      constexpr double kLargestForecast = 1e6;
      state_.expected_size =
          std::min({size_for_pt2(steps[steps.size() - 2], steps.back(), task_.goal.pt2_below.value_or(0)),
                    kLargestForecast, double(task_.goal.most_determinants)});
    }
    return selection;
  }

  ChosenOrbitals chosen_within_memory(const OrbitalPlan& plan) {
    const Stopwatch clock;
    const auto as_given = [&] {
      task_.workplace.executor.drop_worker();
      task_.workplace.monitor.note(
          {"there is too little memory to change the orbitals, so they stay as given"});
      return ChosenOrbitals{{}, task_.problem, {}};
    };
    ChosenOrbitals chosen;
    try {
      chosen = plan.keeps_orbitals() ? keep_orbitals(task_, mean_fields(), state_)
                                     : choose_orbitals(task_, mean_fields(), plan, state_);
    } catch (const std::bad_alloc&) {
      if (must_rotate(task_.goal)) throw;
      chosen = as_given();
    } catch (const TooLittleMemory&) {
      if (must_rotate(task_.goal)) throw;
      chosen = as_given();
    }
    state_.trials.clear();
    orbital_seconds_ += clock.seconds();
    return chosen;
  }

  Selection select_in(ChosenOrbitals chosen) {
    state_.orbitals = chosen.orbitals;
    SelectOptions options = task_.options;
    if (!chosen.orbitals.rotation.empty()) options.start = {};
    const SelectionTask task{chosen.problem, task_.goal, task_.workplace, options, task_.checkpoint};
    if (all_fits(task)) return solve_whole(task);
    if (state_.evidence.empty()) mean_fields();
    if (state_.growth.irrep_spaces.empty()) {
      // An old checkpoint may have left only a start, and its costs.
      Growth saved = std::exchange(
          state_.growth,
          begin_growth(task, with_mean_fields(std::move(chosen.starts), chosen.orbitals.rotation)));
      if (saved.awaits_start()) state_.growth.start = std::move(saved.start);
      state_.growth.iterations = saved.iterations;
      state_.growth.products = saved.products;
    }

    return run_selection(task, state_).value();
  }

  const SelectionTask& task_;
  SelectionState state_;
  std::size_t resumed_steps_;
  std::uint64_t resumed_iterations_;

  std::optional<MeanFieldStarts> mean_fields_;
  double orbital_seconds_ = 0;
};

}  // namespace

std::string SelectionOrbitals::name() const {
  constexpr std::array kNames{"as given",        "mean-field",      "natural",
                              "split-localised", "broken-symmetry", "localised"};
  return std::string(kNames.at(std::size_t(kind))) + (is_optimised ? ", then optimised" : "");
}

Selection select(const System& system, const StateChoice& states, const SelectionGoal& goal,
                 const Workplace& workplace, SelectOptions options) {
  const SelectionProblem problem =
      make_selection_problem(system, states, goal, options, workplace.resources.memory);
  options.afterwards.keeps_wave_function = true;
  options.start =
      shift_spin_projection(std::move(options.start), problem.groups.front().given_alpha_electrons);
  if (options.start.determinants.size() == 0) options.start = {};
  SelectionTask task{problem, goal, workplace, options};
  require_feasible(task);
  if (!must_rotate(goal) && all_fits(task)) return solve_whole(task);

  std::optional<SelectionCheckpoint> checkpoint;
  if (options.checkpoint)
    task.checkpoint = &checkpoint.emplace(*options.checkpoint, problem, options.start, goal);
  return Course(task).run();
}

}  // namespace sigmaq
