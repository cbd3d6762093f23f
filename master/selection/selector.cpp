#include "master/selection/selector.h"

#include <cmath>
#include <system_error>

#include "common/support/errors.h"
#include "common/support/stopwatch.h"
#include "master/selection/extrapolation.h"
#include "master/selection/first_spaces.h"
#include "master/selection/growth.h"
#include "master/selection/guard_states.h"
#include "master/selection/irrep_solver.h"
#include "master/selection/perturber.h"

namespace sigmaq {
namespace {

// However few determinants are asked for, the search for the lowest states may go on towards this many.
constexpr std::size_t kRoomForGuards = 25000;
// The iterations of smaller ones would only bury the table in a log.
constexpr std::size_t kSmallestShownSpace = 2000;

class Selector {
 public:
  Selector(const Problem& whole, const SelectionGoal& goal, const Workplace& workplace,
           const SelectOptions& options, const SelectionCheckpoint* checkpoint, SelectionState state)
      : whole_(whole),
        goal_(goal),
        workplace_(workplace),
        options_(options),
        limit_(goal.most_determinants),
        completes_spin_(whole.system.integrals.is_restricted()),
        checkpoint_(checkpoint),
        solver_(whole, workplace, options, checkpoint),
        state_(state.irrep_spaces.empty() ? begin(std::move(state)) : std::move(state)),
        counter_(whole.system.integrals, reference_strings(whole)) {}

  Selection run() {
    result_.resumed_steps = state_.steps.size();
    SolveCosts& costs = solver_.costs();
    costs = {.iterations = state_.iterations,
             .products = state_.products,
             .resumed_iterations = state_.iterations};
    for (const SelectionStep& step : state_.steps) options_.show_step(step);
    try {
      while (take_step_within_memory()) {
        state_.iterations = costs.iterations;
        state_.products = costs.products;
        save();
      }
    } catch (const Stopped& stop) {
      solution_.why_not = stop.notice();
    }
    workplace_.executor.drop_worker();
    solution_.costs = std::move(costs);
    result_.steps = std::move(state_.steps);
    result_.natural_orbitals = std::move(state_.natural_orbitals);
    for (std::size_t k = 0; k < result_.states.size(); ++k)
      result_.states[k].full_ci = extrapolate(history_of(result_.steps, k));
    return {std::move(solution_), std::move(result_)};
  }

 private:
  SelectionState begin(SelectionState state) const {
    if (options_.follows_start && options_.start.states.size() >= whole_.states.roots) {
      state.irrep_spaces = spaces_of_start(whole_, options_.start);
      std::erase_if(state.irrep_spaces,
                    [](const IrrepSpace& irrep_space) { return irrep_space.weights.empty(); });
      state.has_guards = state.irrep_spaces.empty();
      if (!state.irrep_spaces.empty()) {
        fit_into_limit(state);
        return state;
      }
    }
    state.irrep_spaces = seed_spaces(whole_, limit_);
    if (!state.awaits_start()) state.start = options_.start;
    return state;
  }

  void fit_into_limit(SelectionState& state) const {
    if (total_size(state.irrep_spaces) > limit_ &&
        !shrink(state.irrep_spaces, limit_, whole_.symmetry, completes_spin_))
      throw InputError("{} {} is too small for these states and their spin partners", Setting{"max_dets"},
                       limit_);
    if (double(total_size(state.irrep_spaces)) > 0.99 * double(limit_)) state.filled = limit_;
  }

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
    workplace_.executor.drop_worker();
    for (IrrepSpace& irrep_space : state_.irrep_spaces) irrep_space.candidates = {};
    const std::size_t size = total_size(state_.irrep_spaces);
    while (!state_.steps.empty() && state_.steps.back().determinants >= size) state_.steps.pop_back();
    const bool is_first_time = lack_of_memory_.empty();
    limit_ = is_first_time && !state_.steps.empty() ? state_.steps.back().determinants : size / 2;
    if (limit_ < kSmallestShownSpace ||
        !shrink(state_.irrep_spaces, limit_, whole_.symmetry, completes_spin_))
      return false;
    while (!state_.steps.empty() && state_.steps.back().determinants >= limit_) state_.steps.pop_back();
    state_.filled = limit_;
    if (is_first_time) lack_of_memory_ = {"{} determinants did not fit the memory", size};
    workplace_.monitor.note(
        {"out of memory with {} determinants: going back to {}", size, total_size(state_.irrep_spaces)});
    return true;
  }

  // Returns whether another is to come.
  bool take_step() {
    const bool is_full = state_.filled >= limit_ && !state_.has_guards;
    state_.is_precise |= is_full;
    solve_irrep_spaces();
    const std::size_t size = size_that_counts();
    const std::size_t room = state_.has_guards ? std::max(limit_, kRoomForGuards) : limit_;
    const double growth = is_full ? 1 : double(next_size(size, room)) / double(size);
    const std::optional<double> earlier_estimate = state_.estimate;
    perturb(growth);
    record();
    if (state_.has_guards) {
      decide_on_guards(growth, room, earlier_estimate);
      return true;
    }
    Notice lack_of_memory = lack_of_memory_;
    if (!is_full && !is_accurate_enough()) {
      follow_needed_states(state_.irrep_spaces, whole_.states.roots);
      const std::size_t aim = size_to_aim_at(size);
      if (lack_of_memory.empty() && goal_.pt2_below)
        lack_of_memory = why_too_large(whole_, aim, size, workplace_, options_);
      if (lack_of_memory.empty() && grow_wanted(aim)) {
        show_step();
        return true;
      }
    }
    if (state_.is_precise) {
      show_step();
      keep_wave_function();
      result_.is_cut_short = !lack_of_memory.empty() && !is_accurate_enough();
      if (result_.is_cut_short)
        throw Stopped("{}{}", goal_.pt2_below ? "the PT2 is not yet small enough, but " : "", lack_of_memory);
      return false;
    }
    // This space has turned out to be the last, so it is solved again, to the full tolerance.
    forget_step();
    state_.is_precise = true;
    return true;
  }

  // Guards in other labels grow beside the wanted states, and do not use up their room.
  std::size_t size_that_counts() const {
    if (!state_.has_guards) return total_size(state_.irrep_spaces);
    return std::max(std::ranges::max(state_.irrep_spaces, {}, &IrrepSpace::size).size(),
                    result_.determinants);
  }

  void solve_irrep_spaces() {
    // An error in the energy of a thousandth of the PT2 harms neither the selection nor the extrapolation.
    const double rough = std::clamp(0.01 * std::sqrt(state_.expected_pt2), 1e-6, 1e-3);
    const double tolerance = std::max(whole_.states.tolerance, state_.is_precise ? 0 : rough);
    const std::size_t size = total_size(state_.irrep_spaces);
    for (IrrepSpace& irrep_space : state_.irrep_spaces) {
      const Notice why_not = solver_.solve(irrep_space, {tolerance, state_.is_precise, state_.has_guards},
                                           [&](double, std::string_view text) { show_progress(size, text); });
      if (why_not.empty()) continue;
      if (!state_.has_guards && !workplace_.monitor.stop_requested()) keep_unfinished();
      throw Stopped("{}", why_not);
    }
  }

  void judge() { state_.estimate = judge_states(state_.irrep_spaces, whole_.states.roots, state_.estimate); }

  bool needs_pt2() const { return goal_.needs_pt2 || goal_.pt2_below; }

  void perturb(double growth) {
    std::size_t followed = 0;
    for (const IrrepSpace& irrep_space : state_.irrep_spaces) followed += irrep_space.states.size();
    const bool screens = growth > 1 || state_.has_guards || followed > whole_.states.roots;
    if (!screens && !needs_pt2()) return judge();
    const Stopwatch clock;
    show_progress(total_size(state_.irrep_spaces), "perturbation");
    Perturber perturber(whole_, counter_, goal_, workplace_, state_.irrep_spaces,
                        {growth, state_.is_precise});
    // Weights from the step before would come a step late, and make the states' PT2 swing about each other.
    if (growth > 1 && !state_.has_guards && whole_.states.roots > 1) {
      perturber.survey();
      judge();
      balance(state_.irrep_spaces);
    }
    if (screens) perturber.screen();
    judge();
    if (needs_pt2()) perturber.complete_pt2();
    workplace_.executor.drop_worker();
    result_.perturbation_seconds += clock.seconds();
  }

  void record(bool has_pt2 = true) {
    result_.determinants = 0;
    for (const IrrepSpace& irrep_space : state_.irrep_spaces)
      result_.determinants += irrep_space.is_wanted() ? irrep_space.size() : 0;
    SelectionStep step{result_.determinants, {}};
    solution_.states.clear();
    result_.states.clear();
    state_.expected_pt2 = 1;
    for (const auto& [irrep_space, k] : wanted_states(state_.irrep_spaces)) {
      const IrrepSpace::State& state = irrep_space->states[k];
      solution_.states.push_back(state.solved);
      step.states.push_back(row_of(state.solved, state.pt2, irrep_space->label));
      if (has_pt2 && needs_pt2()) result_.states.push_back({state.pt2, {}});
      state_.expected_pt2 = std::min(state_.expected_pt2, state.screened.gain / 2);
    }
    if (has_pt2 && needs_pt2()) state_.steps.push_back(std::move(step));
  }

  void show_step() const {
    if (needs_pt2()) options_.show_step(state_.steps.back());
  }

  void forget_step() {
    if (needs_pt2()) state_.steps.pop_back();
    result_.states.clear();
  }

  bool is_accurate_enough() const {
    return goal_.pt2_below && std::ranges::all_of(state_.irrep_spaces, [&](const IrrepSpace& irrep_space) {
             return std::ranges::all_of(irrep_space.states, [&](const IrrepSpace::State& state) {
               return !state.is_needed || (std::abs(state.pt2.value) < *goal_.pt2_below &&
                                           state.screened.gain < 2 * *goal_.pt2_below);
             });
           });
  }

  std::size_t size_to_aim_at(std::size_t size) {
    std::size_t aim = next_size(size, limit_);
    const double enough = goal_.pt2_below ? size_for_pt2(state_.steps, *goal_.pt2_below) : HUGE_VAL;
    aims_at_the_end_ = enough < double(aim);
    if (aims_at_the_end_) aim = std::size_t(enough) + 1;
    return aim;
  }

  // A single configuration may be larger than a step, so the aim rises until one fits.
  bool grow_wanted(std::size_t aim) {
    std::vector<IrrepSpace*> wanted;
    for (IrrepSpace& irrep_space : state_.irrep_spaces)
      if (irrep_space.is_wanted()) wanted.push_back(&irrep_space);
    Choice choice = grow(wanted, aim, completes_spin_);
    while (choice.size == 0 && choice.is_limited && aim < limit_)
      choice = grow(wanted, aim = next_size(aim, limit_), completes_spin_);
    if (choice.is_limited && aim >= limit_) state_.filled = limit_;
    if (choice.size != 0) state_.is_precise = std::exchange(aims_at_the_end_, false);
    return choice.size != 0;
  }

  void decide_on_guards(double growth, std::size_t room, std::optional<double> earlier_estimate) {
    const std::size_t size = size_that_counts();
    const auto [alpha, beta] = whole_.shape.electrons;
    const bool has_guards =
        follow_needed_states(state_.irrep_spaces, whole_.states.roots, std::abs(alpha - beta) + 1);
    balance(state_.irrep_spaces);
    const bool is_out_of_room =
        next_size(size, room) >= room || is_accurate_enough() ||
        (state_.awaits_start() && size > std::max(state_.start.determinants.size(), kRoomForGuards));
    if (std::ranges::any_of(state_.irrep_spaces, &IrrepSpace::has_new_guards)) {
      // They join before the space grows for the others, and leaves behind any that a hidden symmetry sets
      // apart.
      state_.estimate = earlier_estimate;
      return forget_step();
    }
    if (has_guards && !is_out_of_room && grow_all(growth)) {
      // Only spaces that the result could grow from belong in the table.
      if (state_.awaits_start() || size < kSmallestShownSpace ||
          3 * result_.determinants > 2 * extrapolation_sizes(limit_).front())
        return forget_step();
      return show_step();
    }
    forget_step();
    dismiss_guards(state_.irrep_spaces);
    state_.has_guards = false;
    if (state_.awaits_start())
      join_start(std::exchange(state_.start, {}));
    else if (!is_accurate_enough())
      thin_out();
    fit_into_limit(state_);
    if (needs_pt2()) fill_in_sizes();
  }

  // Most of a space that has held guard states was chosen for guards. The table must not step back,
  // though.
  void thin_out() {
    const std::size_t shown = state_.steps.empty() ? 0 : state_.steps.back().determinants;
    shrink(state_.irrep_spaces,
           std::max({total_size(state_.irrep_spaces) / 4, 100 * whole_.states.roots, shown * 5 / 4}),
           whole_.symmetry, completes_spin_);
  }

  // The search for the lowest states, or a start, may have passed the sizes that the extrapolation needs.
  // Cut-down copies make up for them.
  void fill_in_sizes() {
    const std::size_t size = total_size(state_.irrep_spaces);
    for (const std::size_t smaller : extrapolation_sizes(limit_)) {
      if (smaller < 20 * whole_.states.roots || 3 * smaller > 2 * size) continue;
      std::vector<IrrepSpace> kept = state_.irrep_spaces;
      const double expected_pt2 = state_.expected_pt2;
      if (!shrink(state_.irrep_spaces, smaller, whole_.symmetry, completes_spin_)) continue;
      solve_irrep_spaces();
      perturb(1);
      record();
      show_step();
      state_.irrep_spaces = std::move(kept);
      state_.expected_pt2 = expected_pt2;
    }
  }

  // Returns whether anything has changed.
  bool grow_all(double growth) {
    std::vector<IrrepSpace*> wanted;
    bool has_changed = false;
    for (IrrepSpace& irrep_space : state_.irrep_spaces) {
      if (irrep_space.is_wanted())
        wanted.push_back(&irrep_space);
      else
        has_changed |=
            grow(std::array{&irrep_space}, std::size_t(growth * double(irrep_space.size())), completes_spin_)
                .size != 0;
    }
    return grow(wanted, std::size_t(growth * double(result_.determinants)), completes_spin_).size != 0 ||
           has_changed;
  }

  void join_start(const WaveFunction& start) {
    std::size_t served = 0;
    for (const IrrepSpace& given : spaces_of_start(whole_, start))
      for (IrrepSpace& irrep_space : state_.irrep_spaces)
        if (irrep_space.label == given.label)
          served += join(irrep_space, given.wave_function, whole_.symmetry);
    const bool serves_all = served >= whole_.states.roots;
    const std::size_t size = total_size(state_.irrep_spaces),
                      last_but_one = extrapolation_sizes(limit_).back();
    if (start.states.empty()) {
      if (size > limit_)
        workplace_.monitor.note(
            {"the starting determinants and their spin partners exceed {}, so some are left out",
             Setting{"max_dets"}});
    } else if (!serves_all && size > (options_.start_chooses_states ? limit_ : last_but_one)) {
      // The other states need a step of their own.
      shrink(state_.irrep_spaces, last_but_one, whole_.symmetry, completes_spin_);
    }
  }

  void keep_unfinished() {
    judge();
    record(false);
    keep_wave_function();
  }

  void keep_wave_function() { solution_.wave_function = take_wanted_states(state_.irrep_spaces); }

  void show_progress(std::size_t size, std::string_view text) const {
    if (size < kSmallestShownSpace) return;
    workplace_.monitor.progress(0.5 * std::min(1.0, double(size) / double(limit_)),
                                fmt::format("{} determinants, {}", size, text));
  }

  // A full disk must not end a selection that can still finish.
  void save() {
    for (IrrepSpace& irrep_space : state_.irrep_spaces) irrep_space.candidates = {};
    try {
      // After a step back, the checkpoint has more than this run could use.
      if (checkpoint_ != nullptr && lack_of_memory_.empty()) checkpoint_->save(state_);
    } catch (const std::system_error& error) {
      workplace_.monitor.note({"the checkpoint stays at an earlier step: {}", error.what()});
    }
  }

  const Problem& whole_;
  const SelectionGoal& goal_;
  const Workplace& workplace_;
  const SelectOptions& options_;
  std::size_t limit_;
  bool completes_spin_;
  const SelectionCheckpoint* checkpoint_;
  IrrepSolver solver_;
  SelectionState state_;
  TermCounter counter_;
  bool aims_at_the_end_ = false;
  Notice lack_of_memory_;  // if that has lowered the limit
  Solution solution_;
  SelectionHistory result_;
};

}  // namespace

SelectionStep::State row_of(const Solution::State& state, EnergyEstimate pt2, int label) {
  return {state.energy, pt2, label, multiplicity_of(state)};
}

Selection run_selection(const Problem& whole, const SelectionGoal& goal, const Workplace& workplace,
                        const SelectOptions& options, const SelectionCheckpoint* checkpoint,
                        SelectionState state) {
  return Selector(whole, goal, workplace, options, checkpoint, std::move(state)).run();
}

}  // namespace sigmaq
