#include "master/selection/selector.h"

#include <cmath>

#include "common/support/errors.h"
#include "common/support/stopwatch.h"
#include "master/selection/extrapolation.h"
#include "master/selection/growth.h"
#include "master/selection/guard_states.h"
#include "master/selection/irrep_solver.h"
#include "master/selection/perturber.h"

namespace sigmaq {
namespace {

// The iterations of smaller ones would only bury the table in a log.
constexpr std::size_t kSmallestShownSpace = 2000;
// Guards end once their spaces exceed both a start that is waiting to join and this.
constexpr std::size_t kLeastSizeBeforeAStart = 25000;
// A PT2 is not small enough while the estimate moves by more than this many times its limit in a step.
constexpr double kMostDrift = 2;

void fit_into_limit(Growth& growth, std::size_t limit, const SelectionProblem& problem) {
  if (total_size(growth.irrep_spaces) > limit && !shrink(growth.irrep_spaces, limit, problem))
    throw InputError("{} {} is too small for these states and their spin partners", Setting{"max_dets"},
                     limit);
  constexpr double kNearlyAll = 0.99;
  if (double(total_size(growth.irrep_spaces)) > kNearlyAll * double(limit)) growth.filled = limit;
}

class Selector {
 public:
  enum class Purpose : std::uint8_t { kResult, kTrial };

  Selector(const SelectionTask& task, SelectionState& state, Purpose purpose)
      : task_(task),
        problem_(task.problem),
        goal_(task.goal),
        state_(state),
        growth_(state.growth),
        spaces_(state.growth.irrep_spaces),
        is_trial_(purpose == Purpose::kTrial),
        limit_(goal_.most_determinants),
        solver_(task.problem, task.workplace, task.options, task.checkpoint) {
    solver_.costs() = {.iterations = growth_.iterations, .products = growth_.products};
  }

  // Returns whether it has finished.
  bool take_steps(std::size_t pause_at) {
    while (take_step_within_memory()) {
      growth_.iterations = solver_.costs().iterations;
      growth_.products = solver_.costs().products;
      for (IrrepSpace& space : spaces_) space.candidates = {};
      // After a step back, the checkpoint has more than this run could use.
      if (task_.checkpoint != nullptr && lack_of_memory_.empty())
        task_.checkpoint->save(state_, task_.workplace.monitor);
      if (growth_.phase == Phase::kGrowing && total_size(spaces_) > pause_at) return false;
    }
    return true;
  }

  Selection result(Notice why_not) {
    task_.workplace.executor.drop_worker();
    solution_.why_not = std::move(why_not);
    solution_.costs = std::move(solver_.costs());
    history_.steps = std::move(growth_.steps);
    add_estimates(history_, bounds_);
    return {std::move(solution_), std::move(history_)};
  }

 private:
  // A step that runs out of memory is taken again in a smaller space, which is then the last.
  bool take_step_within_memory() {
    try {
      return take_step();
    } catch (const std::bad_alloc&) {
      if (!step_back()) throw;
    } catch (const TooLittleMemory&) {
      if (!step_back()) throw;
    }
    return true;
  }

  bool step_back() {
    task_.workplace.executor.drop_worker();
    for (IrrepSpace& space : spaces_) space.candidates = {};
    // Under `ulimit -v`, the vectors that the failed step has freed still take the heap's address space.
    release_freed_memory();
    if (stop_keeping_tables(problem_)) return true;
    const std::size_t size = total_size(spaces_);
    std::vector<SelectionStep>& steps = growth_.steps;
    while (!steps.empty() && steps.back().determinants >= size) steps.pop_back();
    const bool is_first_time = lack_of_memory_.empty();
    limit_ = is_first_time && !steps.empty() ? steps.back().determinants : size / 2;
    if (limit_ < kSmallestShownSpace || !shrink(spaces_, limit_, problem_)) return false;
    while (!steps.empty() && steps.back().determinants >= limit_) steps.pop_back();
    growth_.filled = limit_;
    if (is_first_time) lack_of_memory_ = {"{} determinants did not fit the memory", size};
    task_.workplace.monitor.note(
        {"out of memory with {} determinants: going back to {}", size, total_size(spaces_)});
    return true;
  }

  SizeSeries sizes() const { return {growth_.least_size, limit_}; }
  bool is_finding_states() const { return growth_.phase == Phase::kFindingStates; }
  bool is_full() const { return growth_.filled >= limit_; }
  bool needs_pt2() const { return !is_trial_ && (goal_.needs_pt2 || goal_.pt2_below); }

  // Guards in other labels grow beside the wanted states, and do not use up their room.
  std::size_t size_that_counts() const {
    if (!is_finding_states()) return total_size(spaces_);
    return std::max(std::ranges::max(spaces_, {}, &IrrepSpace::size).size(), history_.determinants);
  }

  // Returns whether another is to come.
  bool take_step() {
    const StepPlan plan = plan_step({.phase = growth_.phase,
                                     .size = size_that_counts(),
                                     .sizes = sizes(),
                                     .is_full = is_full(),
                                     .is_trial = is_trial_,
                                     .expected_pt2 = growth_.expected_pt2,
                                     .tolerance = problem_.groups.front().states.tolerance});
    growth_.phase = plan.phase;
    const std::optional<double> earlier_estimate = growth_.estimate;
    solve(plan);
    perturb(plan.growth, plan.growth == 1);
    const SelectionStep step = record();

    AfterStep facts = review(plan, step, earlier_estimate);
    StepAction action = next_action(facts);
    if ((action == StepAction::kGrow && !grow_wanted(step)) ||
        (action == StepAction::kGrowWithGuards && !grow_all(plan))) {
      facts.can_grow = false;
      action = next_action(facts);
    }
    switch (action) {
      case StepAction::kSolveWithNewGuards:
        growth_.estimate = earlier_estimate;
        return true;
      case StepAction::kGrowWithGuards:
        if (leads_to_the_result(step)) show(step);
        return true;
      case StepAction::kDismissGuards:
        end_search_for_states(facts.is_accurate);
        return true;
      case StepAction::kGrow:
        show(step);
        return true;
      case StepAction::kSolvePrecisely:
        growth_.phase = Phase::kFinishing;
        growth_.estimate = earlier_estimate;
        return !is_trial_;
      case StepAction::kFinish:
        finish(step, facts.is_accurate);
    }
    return false;
  }

  void solve(const StepPlan& plan) {
    const std::size_t size = total_size(spaces_);
    const IrrepSolver::Settings settings{.tolerance = plan.tolerance,
                                         .searches = plan.searches,
                                         .is_last = plan.phase == Phase::kFinishing && !is_trial_};
    for (IrrepSpace& space : spaces_) {
      const Notice why_not =
          solver_.solve(space, settings, [&](double, std::string_view text) { show_progress(size, text); });
      // Nearly degenerate states may converge slowly in a small space, and only the last step needs them to.
      const bool may_go_on =
          !settings.is_last && !space.states.empty() && !task_.workplace.monitor.stop_requested();
      if (why_not.empty() || may_go_on) continue;
      if (!is_finding_states() && !space.states.empty() && !task_.workplace.monitor.stop_requested()) {
        judge();
        record();
        solution_.wave_function = take_wanted_states(spaces_, problem_.symmetry());
      }
      throw Stopped("{}", why_not);
    }
  }

  void judge() { growth_.estimate = judge_states(spaces_, problem_.roots_of_a_group(), growth_.estimate); }

  void perturb(double growth, bool is_last_size) {
    std::size_t followed = 0;
    for (const IrrepSpace& space : spaces_) followed += space.states.size();
    const bool screens = !is_last_size || is_trial_ || is_finding_states() || followed > problem_.roots();
    if (!screens && !needs_pt2()) return judge();
    const Stopwatch clock;
    show_progress(total_size(spaces_), "perturbation");
    Perturber perturber(problem_, goal_, task_.workplace, spaces_,
                        {.growth = growth, .is_last = growth_.phase == Phase::kFinishing && !is_trial_});
    // Weights from the step before would come a step late, and make the states' PT2 swing about each other.
    if (growth > 1 && !is_finding_states() && problem_.roots() > 1) {
      perturber.survey();
      judge();
      balance(spaces_);
    }
    if (screens) perturber.screen();
    judge();
    if (needs_pt2()) perturber.complete_pt2();
    history_.perturbation_seconds += clock.seconds();
  }

  SelectionStep record() {
    history_.determinants = 0;
    for (const IrrepSpace& space : spaces_) history_.determinants += space.is_wanted() ? space.size() : 0;
    history_.states.clear();
    solution_.states.clear();
    growth_.expected_pt2 = 1;
    SelectionStep step{history_.determinants, {}};
    for (const auto& [space, k] : wanted_states(spaces_)) {
      const IrrepSpace::State& state = space->states[k];
      solution_.states.push_back(state.solved);
      step.states.push_back({.energy = state.solved.energy,
                             .pt2 = state.pt2,
                             .label = space->label,
                             .multiplicity = multiplicity_of(state.solved),
                             .gap = state.screened.norm > 0 ? state.screened.gain / state.screened.norm : 0});
      growth_.expected_pt2 = std::min(growth_.expected_pt2, state.screened.gain / 2);
    }
    bounds_ = bounds_on_wanted_states(spaces_, state_.evidence);
    return step;
  }

  AfterStep review(const StepPlan& plan, const SelectionStep& step, std::optional<double> earlier_estimate) {
    AfterStep facts{.phase = plan.phase, .is_full = is_full()};
    if (goal_.pt2_below) {
      const double drift = std::abs(growth_.estimate.value_or(0) - earlier_estimate.value_or(HUGE_VAL));
      facts.is_accurate = have_pt2_below(spaces_, *goal_.pt2_below);
      facts.is_doubted =
          drift > kMostDrift * *goal_.pt2_below || !std::ranges::equal(step.states, bounds_, may_reach);
    }
    if (!is_finding_states()) return facts;
    const std::size_t start = std::max(growth_.start.determinants.size(), kLeastSizeBeforeAStart);
    facts.leaves_room_for_guards =
        plan.leaves_room_for_guards && !(growth_.awaits_start() && size_that_counts() > start);
    const Problem& whole = problem_.groups.front();
    facts.has_guards = follow_needed_states(
        spaces_, problem_.roots_of_a_group(),
        whole.states.multiplicity ? std::nullopt : std::optional(problem_.lowest_multiplicity()));
    facts.has_new_guards = std::ranges::any_of(spaces_, &IrrepSpace::has_new_guards);
    balance(spaces_);
    return facts;
  }

  // Each of these returns whether the spaces have grown.
  bool grow_wanted(const SelectionStep& step) {
    if (!lack_of_memory_.empty()) return false;
    const std::size_t size = total_size(spaces_);
    std::size_t aim = sizes().after(size);
    const bool has_trend = goal_.pt2_below && !growth_.steps.empty();
    const double enough = has_trend ? size_for_pt2(growth_.steps.back(), step, *goal_.pt2_below) : HUGE_VAL;
    const bool aims_at_the_end = enough < double(aim);
    if (aims_at_the_end) aim = std::size_t(enough) + 1;
    if (goal_.pt2_below && !has_memory_for(aim)) return false;

    follow_needed_states(spaces_, problem_.roots_of_a_group());
    Choice choice = grow_to(wanted_spaces(spaces_), aim);
    // A single configuration may be larger than a step, so the aim rises until one fits.
    while (choice.size == 0 && choice.is_limited && aim < limit_) {
      aim = sizes().after(aim);
      choice = grow_to(wanted_spaces(spaces_), aim);
    }
    if (choice.is_limited && aim >= limit_) growth_.filled = limit_;
    if (choice.size != 0) growth_.phase = aims_at_the_end ? Phase::kFinishing : Phase::kGrowing;
    return choice.size != 0;
  }

  bool grow_all(const StepPlan& plan) {
    const auto grown = [&](std::size_t size) { return std::size_t(plan.growth * double(size)); };
    std::size_t added = grow_to(wanted_spaces(spaces_), grown(history_.determinants)).size;
    for (IrrepSpace& space : spaces_)
      if (!space.is_wanted()) added += grow_to({&space}, grown(space.size())).size;
    return added != 0;
  }

  Choice grow_to(const std::vector<IrrepSpace*>& some, std::size_t size) {
    return grow(some, size, problem_.is_restricted(), [&](std::vector<IrrepSpace>& edges, double growth) {
      Perturber(problem_, goal_, task_.workplace, edges, {.growth = growth}).screen();
    });
  }

  bool has_memory_for(std::size_t size) {
    const auto why_not = [&] {
      return why_too_large(problem_, size, total_size(spaces_), task_.workplace, task_.options);
    };
    if (!why_not().empty()) stop_keeping_tables(problem_);
    lack_of_memory_ = why_not();
    return lack_of_memory_.empty();
  }

  // Of the steps with guards, only those that the result could grow from belong in the table.
  bool leads_to_the_result(const SelectionStep& step) const {
    return !growth_.awaits_start() && step.determinants >= kSmallestShownSpace &&
           3 * step.determinants <= 2 * sizes().for_extrapolation().front();
  }

  void end_search_for_states(bool is_accurate) {
    dismiss_guards(spaces_);
    growth_.phase = Phase::kGrowing;
    growth_.least_size = smallest_useful_size(spaces_, problem_.is_restricted());
    if (growth_.awaits_start())
      join_start(std::exchange(growth_.start, {}));
    else if (!is_accurate)
      thin_out();
    fit_into_limit(growth_, limit_, problem_);
    if (!needs_pt2()) return;
    // A selection that ends at a PT2 may do so at once.
    const std::size_t size = total_size(spaces_);
    fill_in_sizes(
        {growth_.least_size, goal_.pt2_below ? (is_accurate ? size : sizes().after(size)) : limit_});
  }

  // Most of a space that has held guard states was chosen for guards. The table must not step back, though.
  void thin_out() {
    constexpr std::size_t kLeastForARoot = 100;
    const std::size_t shown = growth_.steps.empty() ? 0 : growth_.steps.back().determinants;
    shrink(spaces_,
           std::max({total_size(spaces_) / 4, kLeastForARoot * problem_.roots(), 2 * growth_.least_size,
                     shown * 5 / 4}),
           problem_);
  }

  // The search for the lowest states, or a start, may have passed the sizes that the extrapolation needs.
  // Cut-down copies make up for them.
  void fill_in_sizes(const SizeSeries& series) {
    constexpr std::size_t kLeastForARoot = 20;
    const std::size_t size = total_size(spaces_);
    for (const std::size_t smaller : series.for_extrapolation()) {
      const bool is_close = smaller >= size || series.after(smaller) * smaller > size * size ||
                            (!growth_.steps.empty() && smaller <= growth_.steps.back().determinants);
      if (is_close || smaller < kLeastForARoot * problem_.roots()) continue;
      const Growth kept = growth_;
      if (!shrink(spaces_, smaller, problem_)) continue;
      solve(plan_step({.size = smaller, .sizes = sizes(), .expected_pt2 = growth_.expected_pt2}));
      perturb(1, false);
      const SelectionStep step = record();
      growth_ = kept;
      show(step);
    }
  }

  void join_start(const WaveFunction& start) {
    std::size_t served = 0;
    for (const IrrepSpace& given : spaces_of_start(problem_, start))
      for (IrrepSpace& space : spaces_)
        if (space.label == given.label && space.group == given.group)
          served += join(space, given.wave_function, problem_.symmetry());
    const std::size_t size = total_size(spaces_);
    const std::size_t last_but_one = sizes().for_extrapolation().back();
    if (start.states.empty()) {
      if (size > limit_)
        task_.workplace.monitor.note(
            {"the starting determinants and their spin partners exceed {}, so some are left out",
             Setting{"max_dets"}});
    } else if (served < problem_.roots() &&
               size > (task_.options.start_chooses_states ? limit_ : last_but_one)) {
      // The other states need a step of their own.
      shrink(spaces_, last_but_one, problem_);
    }
  }

  void finish(const SelectionStep& step, bool is_accurate) {
    if (is_trial_) return;
    show(step);
    solution_.wave_function = take_wanted_states(spaces_, problem_.symmetry());
    history_.is_cut_short = !lack_of_memory_.empty() && !is_accurate;
    if (history_.is_cut_short)
      throw Stopped("{}{}", goal_.pt2_below ? "the PT2 is not yet small enough, but " : "", lack_of_memory_);
  }

  void show(const SelectionStep& step) {
    if (!needs_pt2()) return;
    growth_.steps.push_back(step);
    for (const SelectionStep::State& state : step.states) history_.states.push_back({state.pt2});
    task_.options.show_step(step);
  }

  void show_progress(std::size_t size, std::string_view text) const {
    if (size < kSmallestShownSpace || is_trial_) return;
    task_.workplace.monitor.progress(
        0.5 * std::min(1.0, double(size) / double(limit_)),
        fmt::format("{} determinants, {}{}", size, is_finding_states() ? "comparing states, " : "", text));
  }

  const SelectionTask& task_;
  const SelectionProblem& problem_;
  const SelectionGoal& goal_;
  SelectionState& state_;
  Growth& growth_;
  std::vector<IrrepSpace>& spaces_;
  bool is_trial_;
  std::size_t limit_;
  IrrepSolver solver_;
  Notice lack_of_memory_;  // if that ends the growth
  // Of the last step.
  Solution solution_;
  SelectionHistory history_;
  std::vector<UpperBound> bounds_;
};

}  // namespace

Growth begin_growth(const SelectionTask& task, const std::vector<StartingConfigurations>& starts) {
  const SelectOptions& options = task.options;
  if (options.follows_start && options.start.states.size() >= task.problem.roots()) {
    Growth growth{.phase = Phase::kGrowing, .irrep_spaces = spaces_of_start(task.problem, options.start)};
    std::erase_if(growth.irrep_spaces, [](const IrrepSpace& space) { return space.weights.empty(); });
    if (!growth.irrep_spaces.empty()) {
      fit_into_limit(growth, task.goal.most_determinants, task.problem);
      return growth;
    }
  }
  return {.irrep_spaces = seed_spaces(task.problem, task.goal.most_determinants, starts),
          .start = options.start};
}

std::optional<Selection> run_selection(const SelectionTask& task, SelectionState& state,
                                       std::size_t pause_at) {
  for (const SelectionStep& step : state.growth.steps) task.options.show_step(step);
  Selector selector(task, state, Selector::Purpose::kResult);
  try {
    if (!selector.take_steps(pause_at)) return std::nullopt;
  } catch (const Stopped& stop) {
    return selector.result(stop.notice());
  }
  return selector.result({});
}

std::vector<IrrepSpace> run_trial(const SelectionTask& task, Growth growth) {
  SelectionState state{.growth = std::move(growth)};
  Selector(task, state, Selector::Purpose::kTrial).take_steps(kAnySize);
  for (IrrepSpace& space : state.growth.irrep_spaces) space.candidates = {};
  dismiss_guards(state.growth.irrep_spaces);
  return std::move(state.growth.irrep_spaces);
}

}  // namespace sigmaq
