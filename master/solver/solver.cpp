#include "master/solver/solver.h"

#include <cmath>
#include <system_error>

#include "common/chemistry/spin.h"
#include "common/device/device.h"
#include "common/support/stopwatch.h"
#include "master/davidson/search_sizes.h"
#include "master/davidson/search_space.h"
#include "master/resident/crew.h"
#include "master/solver/checkpoint.h"
#include "master/solver/model_trust.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// A penalty near a typical exchange integral costs no iterations. It is raised if a higher spin gets through.
constexpr double kFirstSpinPenalty = 0.05;
constexpr double kSpinPenaltyGrowth = 4;
constexpr double kLargestSpinPenalty = 1e9;
// A state with more of ‖S₊x‖² is of a higher spin.
constexpr double kMostRaisedNorm = 0.1;

// The reported residual also covers the neglected integrals and any penalty, so the search aims at this share
// of the tolerance, and then lower.
constexpr double kAim = 0.999;
constexpr double kAimWithPenalty = 0.7;
constexpr double kLowestAim = 1e-4;

// To go on from the log changes the last digits, and so which determinants a selection takes. A reproducible
// solve starts again instead, unless it has lost its vectors often or has come further than this.
constexpr std::uint64_t kIterationsToRepeat = 30;
constexpr int kMostRepeats = 3;

// A space this small is solved sooner than it is sent.
constexpr double kLeastWorthSharing = 20000;

Notice stalled() { return {"the residuals stopped falling at the limit of double precision"}; }

// The sectors that hold any state, and how many each can give.
std::pair<std::vector<Sector>, std::vector<SearchSector>> sectors_with_states(const Problem& problem,
                                                                              const Space& space) {
  // A sector with this many functions a root cannot run out of states of one spin.
  constexpr std::size_t kAmple = 200;
  std::pair<std::vector<Sector>, std::vector<SearchSector>> found;
  for (const Problem::Block& block : problem.blocks) {
    std::size_t count = space.sector_of(block.sector).size();
    if (problem.needs_spin_penalty() && count <= kAmple * problem.states.roots)
      count = count_lowest_spin_states(space.sector_of({block.sector.label, 0}));
    if (count == 0) continue;
    found.first.push_back(block.sector);
    found.second.push_back({.most_roots = count});
  }
  if (found.first.empty()) throw InputError("the space holds no state of that multiplicity and irrep");
  return found;
}

// Work that ends in a loss of the vectors has taken its time too.
void charge_to(double& seconds, const std::function<void()>& work) {
  const Stopwatch clock;
  try {
    work();
  } catch (...) {
    seconds += clock.seconds();
    throw;
  }
  seconds += clock.seconds();
}

// Unlike a stop in the middle of a step, it leaves the vectors fit to be examined.
class StoppedBetweenSteps : public Stopped {
 public:
  using Stopped::Stopped;
};

// A search with one strength of the spin penalty.
class Attempt {
 public:
  Attempt(const Problem& problem, const Space& space, const Workplace& workplace, const SolveOptions& options,
          const MemoryPlan& memory, double penalty)
      : problem_(problem),
        space_(space),
        workplace_(workplace),
        options_(options),
        memory_(memory),
        penalty_(penalty),
        integrals_(penalty == 0
                       ? problem.system.integrals
                       : with_spin_penalty(problem.system.integrals, penalty, space.electrons(kBeta))) {
    std::tie(sectors_, search_sectors_) = sectors_with_states(problem, space);
    const VectorSetting setting{problem, integrals_, space, sectors_, memory, workplace, options.summation};
    vectors_ = is_distributed() ? make_resident_vectors(setting) : make_device_vectors(setting);
    if (!vectors_) vectors_ = make_local_vectors(setting);
    for (std::size_t s = 0; s < sectors_.size(); ++s) search_sectors_[s].vectors = &vectors_->of(s);
  }

  const std::vector<SearchSector>& search_sectors() const { return search_sectors_; }

  bool is_on_a_device() const { return vectors_->is_on_a_device(); }

  void take_guess() {
    if (options_.guess) guesses_ = vectors_->project(*options_.guess);
    if (options_.long_guess) guesses_ = vectors_->project_parts(*options_.long_guess);
    const std::size_t states = options_.guess        ? options_.guess->states.size()
                               : options_.long_guess ? options_.long_guess->energies.size()
                                                     : 0;
    follows_guess_ = options_.follows_guess && states >= problem_.states.roots;
  }

  // Takes only the roots of a search whose products are in doubt, as guesses.
  void start_from_roots_of(const SearchState& search) {
    guesses_.resize(sectors_.size());
    for (std::size_t s = 0; s < sectors_.size(); ++s) {
      const Subspace& subspace = search.sectors[s].subspace;
      if (subspace.basis.empty()) continue;
      guesses_[s] = subspace.images.empty()
                        ? subspace.basis
                        : vectors_->of(s).combine(subspace.basis, ritz_pairs_of(subspace).vectors.leftCols(
                                                                      std::ssize(search.sectors[s].values)));
    }
  }

  // Adds to the solution's costs, and sets its states and why they did not converge.
  void run(SearchState start, Checkpoint* checkpoint, Solution& solution) {
    const SearchState before{start.iterations, start.products};
    // A search that is resumed may lose its vectors before its first step.
    if (!start.sectors.empty()) vectors_->remember(start);
    std::uint64_t iterations = before.iterations;
    for (bool is_distrusted = false, was_distrusted = false;;) {
      const std::uint64_t began_at = start.iterations;
      const auto count_iterations = [&] {
        iterations += search_ ? search_->state().iterations - began_at : 0;
      };
      try {
        search_until_tight(std::move(start), checkpoint, solution);
        count_iterations();
        break;
      } catch (const VectorsLost&) {
        if (++losses_, ++losses_in_a_row_ == kMostLossesInARow)
          throw std::runtime_error(
              fmt::format("slave groups were lost {} times in one iteration", losses_in_a_row_));
      } catch (const WrongProducts& wrong) {
        if (is_on_a_device()) throw device::Failure(device::Failure::kWrong, wrong.what());
        if (std::exchange(was_distrusted, true)) throw;
        is_distrusted = true;
        workplace_.monitor.note({"{}; starting again, with more checks", wrong.what()});
      } catch (const Stopped& stop) {
        count_iterations();
        solution.why_not = stop.notice();
        solution.states = unexamined(vectors_->recall(false).state);
        break;
      }
      count_iterations();
      search_.reset();
      found_.clear();
      holds_higher_spin_ = false;
      CiVectors::Recalled recalled = vectors_->recall(std::exchange(is_distrusted, false));
      start = std::move(recalled.state);
      if (start.sectors.empty()) start = before;
      guesses_ = std::move(recalled.guesses);
    }
    search_.reset();
    const ProductStatistics statistics = vectors_->end_products(options_.keeps_index);
    solution.costs.iterations = iterations;
    solution.costs.products = before.products + statistics.vectors();
    solution.costs.statistics.add(statistics);
    IndexStatistics& index = solution.costs.statistics.index;
    if (double(index.bytes) + 2 * memory_.afterwards > double(workplace_.resources.memory))
      index.held.reset();
  }

  bool holds_higher_spin() const { return holds_higher_spin_; }

  // Over the determinants of the user's M_s.
  WaveFunction wave_function(const std::vector<int>& irreps) {
    const Space space = problem_.changes_spin_projection() ? build_given_space(problem_) : space_;
    return assemble_wave_function(
        space, problem_.labels_of_wave_function(irreps), found_.size(), [&](std::size_t k) {
          const int label = sectors_[found_[k].sector].label;
          Vector x = vectors_->over_determinants(found_[k].sector, std::exchange(found_[k].vector, {}));
          if (found_[k].sign < 0) std::ranges::transform(x, x.begin(), std::negate());
          if (space.electrons(kAlpha) != space_.electrons(kAlpha))
            x = shift_spin_projection(space_.sector_of({label, 0}), x, space.sector_of({label, 0}));
          return LabelledVector{label, found_[k].energy, std::move(x)};
        });
  }

  LoggedStates logged_states(const std::vector<int>& irreps) {
    LoggedStates logged{space_, problem_.labels_of_wave_function(irreps), {}};
    for (const auto& [sector, vector, energy, sign] : found_)
      logged.states.push_back({sectors_[sector], energy, sign, vectors_->in_log(vector)});
    return problem_.changes_spin_projection() ? shift_spin_projection(logged, build_given_space(problem_))
                                              : logged;
  }

 private:
  struct Found {
    std::size_t sector;
    VectorHandle vector;
    double energy;
    double sign;
  };

  void search_until_tight(SearchState start, Checkpoint* checkpoint, Solution& solution) {
    begin(std::move(start));
    const double tolerance = problem_.states.tolerance;
    for (double aim = penalty_ == 0 ? kAim : kAimWithPenalty;; aim /= 2) {
      charge_to(solution.costs.search_seconds,
                [&] { solution.why_not = converge(aim * tolerance, checkpoint); });
      charge_to(solution.costs.analysis_seconds, [&] { solution.states = examine(); });
      const bool is_tight = std::ranges::all_of(
          solution.states, [&](const Solution::State& state) { return state.residual <= tolerance; });
      if (aim < kLowestAim && !is_tight) solution.why_not = stalled();
      if (is_tight || holds_higher_spin_ || !solution.converged()) return;
    }
  }

  void begin(SearchState start) {
    const bool is_tight = vectors_->begin_products();
    std::vector<SearchSector> sectors = search_sectors_;
    for (std::size_t s = 0; s < guesses_.size(); ++s) sectors[s].guesses = std::move(guesses_[s]);
    SearchSettings settings{.roots = problem_.states.roots,
                            .most_steps = options_.most_iterations,
                            .is_memory_tight = is_tight,
                            .shares_passes = !is_tight && !problem_.shape.is_product,
                            .checks_products = is_distributed() || is_on_a_device(),
                            .follows_guesses = follows_guess_};
    // Slaves multiply each layer apart, and a reproducible solve must be the same with them as without.
    if (is_distributed() || is_reproducible())
      settings.layers_of_guesses = layers_for(problem_.states.tolerance);
    settings.judge_models = [this](std::size_t sector, std::size_t row) {
      const Determinant leader = space_.sector_of(sectors_[sector]).at(row);
      ModelTrust trust = judge_models(problem_.system.integrals, problem_.symmetry,
                                      space_.string(kAlpha, leader.alpha), space_.string(kBeta, leader.beta));
      trust.expected_value += problem_.system.integrals.core - integrals_.core;
      return trust;
    };
    search_.emplace(std::move(sectors), std::move(settings), std::move(start));
  }

  bool is_distributed() const { return workplace_.placement != Placement::kHere; }

  bool is_reproducible() const { return options_.summation == Summation::kReproducible; }

  // Returns why it did not converge, or nothing.
  Notice converge(double tolerance, Checkpoint* checkpoint) {
    found_.clear();
    try {
      const RootSearch::Outcome outcome = search_->converge(tolerance, [&] { after_step(checkpoint); });
      if (outcome == RootSearch::Outcome::kOutOfSteps) return {"{} was reached", Setting{"max_iterations"}};
      return outcome == RootSearch::Outcome::kStalled ? stalled() : Notice();
    } catch (const StoppedBetweenSteps& stop) {
      return stop.notice();
    }
  }

  void after_step(Checkpoint* checkpoint) {
    const SearchState& state = search_->state();
    const bool would_start_again = is_distributed() && is_reproducible() &&
                                   state.iterations < kIterationsToRepeat && losses_ < kMostRepeats;
    if (!would_start_again) {
      const LoggedSearch* logged = vectors_->remember(state);
      if (checkpoint != nullptr) save_to(*checkpoint, logged);
    }
    losses_in_a_row_ = 0;
    show_progress();
    if (workplace_.monitor.stop_requested()) throw StoppedBetweenSteps("stopped by a signal");
    if (!would_start_again && !is_nearly_done()) vectors_->consider_moving(state);
  }

  bool is_probing() const {
    return std::ranges::any_of(search_->state().sectors, [](const SectorState& sector) {
      return sector.probe.depth != ProbeDepth::kNone;
    });
  }

  bool is_nearly_done() const {
    constexpr double kAFewIterationsAway = 10;
    return !is_probing() && std::ranges::all_of(search_->roots(), [&](const Root& root) {
      return root.residual < kAFewIterationsAway * problem_.states.tolerance;
    });
  }

  // Residuals fall about geometrically, so their logarithm measures progress.
  void show_progress() {
    const std::vector<Root> roots = search_->roots();
    if (roots.empty()) return;
    const double residual = std::ranges::max(roots, {}, &Root::residual).residual;
    const double tolerance = problem_.states.tolerance;
    largest_residual_ = std::max(largest_residual_, residual);
    const double done = residual <= tolerance ? 1
                                              : std::log(largest_residual_ / residual) /
                                                    std::log(largest_residual_ / tolerance);
    workplace_.monitor.progress(
        done, fmt::format("iteration {:>3}: energy {:.10f}, residual {:.1e}{}", search_->state().iterations,
                          roots.front().value + integrals_.core, residual,
                          is_probing() ? "; looking for lower states" : ""));
  }

  // A full disk must not end a solve that can still finish.
  void save_to(Checkpoint& checkpoint, const LoggedSearch* logged) {
    try {
      if (logged != nullptr) return checkpoint.save(penalty_, *logged);
      checkpoint.save(penalty_, search_->state(),
                      [&](std::size_t s) -> VectorSpace& { return vectors_->of(s); });
    } catch (const std::system_error& error) {
      workplace_.monitor.note({"the checkpoint stays at an earlier iteration: {}", error.what()});
    }
  }

  // What is known of the roots without their vectors on the slaves.
  std::vector<Solution::State> unexamined(const SearchState& search) {
    found_.clear();
    std::vector<Solution::State> states;
    for (const Root& root : lowest_roots(search, search_sectors_, problem_.states.roots)) {
      const Sector sector = sectors_[root.sector];
      states.push_back({root.value + integrals_.core, std::nullopt, problem_.irrep_of(sector.label),
                        root.residual, as_wave_function(space_, {})});
      found_.push_back(
          {root.sector, search.sectors[root.sector].subspace.basis[root.index], states.back().energy, 1});
    }
    return states;
  }

  std::vector<Solution::State> examine() {
    const double ms = (space_.electrons(kAlpha) - space_.electrons(kBeta)) / 2.0;
    const int electrons = space_.electrons(kAlpha) + space_.electrons(kBeta);
    const double top_spin = std::min(electrons, 2 * space_.orbitals() - electrons) / 2.0;
    const double largest_excess = top_spin * (top_spin + 1) - ms * (ms + 1);
    // The penalty magnifies an error of the examined vector in the bound on its residual.
    const double precision = problem_.states.tolerance / std::max(1.0, penalty_ * largest_excess);
    // A space with one label has nothing to leak into.
    const bool may_leak =
        std::ranges::count_if(problem_.shape.size.determinants, [](double count) { return count > 0; }) > 1;
    std::vector<Solution::State> states;
    for (const Root& root : search_->roots()) {
      const auto [vector, image] = search_->vector_and_image(root);
      vectors_->check_image(root.sector, vector, image);
      CiVectors::Analysis analysis =
          vectors_->analyse(root.sector, vector, precision, options_.finds_occupations);
      std::vector<double>& leading = analysis.leading.states[0].coefficients;
      const double sign = std::copysign(1.0, leading.front());
      for (double& coefficient : leading) coefficient *= sign;
      // What the penalty added to the energy and, at most, took from the residual.
      const double excess = analysis.raised_norm;
      const double energy = root.value + integrals_.core - penalty_ * excess;
      const double residual = root.residual + penalty_ * std::sqrt(excess * largest_excess);
      holds_higher_spin_ |= penalty_ != 0 && excess > kMostRaisedNorm;
      states.push_back({.energy = energy,
                        .spin_squared = problem_.system.integrals.is_restricted()
                                            ? std::optional(excess + ms * (ms + 1))
                                            : std::nullopt,
                        .irrep = problem_.irrep_of(sectors_[root.sector].label),
                        .residual = std::hypot(residual, may_leak ? problem_.symmetry.leak : 0),
                        .leading = std::move(analysis.leading),
                        .occupations = std::move(analysis.occupations)});
      found_.push_back({root.sector, vector, energy, sign});
    }
    return states;
  }

  const Problem& problem_;
  const Space& space_;
  const Workplace& workplace_;
  const SolveOptions& options_;
  const MemoryPlan& memory_;
  double penalty_;
  Integrals integrals_;
  std::vector<Sector> sectors_;
  std::unique_ptr<CiVectors> vectors_;
  std::vector<SearchSector> search_sectors_;
  std::vector<Block> guesses_;  // by sector, until the search takes them
  bool follows_guess_ = false;
  std::optional<RootSearch> search_;
  double largest_residual_ = 0;
  std::vector<Found> found_;
  int losses_ = 0;
  int losses_in_a_row_ = 0;
  bool holds_higher_spin_ = false;
};

Solution solve_once(const Problem& problem, const Workplace& workplace, SolveOptions& options,
                    bool trusts_checkpoint) {
  const MemoryPlan memory = plan_memory(problem, workplace, options.afterwards);
  Space space = build_space(problem);
  std::optional<Checkpoint> checkpoint;
  if (options.checkpoint) checkpoint.emplace(*options.checkpoint, problem, space);
  // The order decides which numbers are rounded together, so a reproducible solve keeps that of one process.
  const bool prefers_holes =
      workplace.placement != Placement::kHere && options.summation != Summation::kReproducible;
  if (checkpoint ? checkpoint->choose_order(prefers_holes) : prefers_holes) space = ordered_by_holes(space);
  const bool is_resumed = checkpoint && checkpoint->saved_spin_penalty();
  double first_penalty = problem.needs_spin_penalty() ? kFirstSpinPenalty : 0;
  if (is_resumed) first_penalty = checkpoint->saved_spin_penalty().value_or(0);

  Solution solution;
  for (double penalty = first_penalty;; penalty *= kSpinPenaltyGrowth) {
    Attempt attempt(problem, space, workplace, options, memory, penalty);
    // The cores need the guess again if a device fails.
    const bool may_drop_guess = !attempt.is_on_a_device();
    attempt.take_guess();
    if (penalty == 0 && may_drop_guess) options.guess.reset();
    SearchState start{solution.costs.iterations, solution.costs.products};
    if (is_resumed && penalty == first_penalty && !trusts_checkpoint) {
      attempt.start_from_roots_of(checkpoint->load(attempt.search_sectors()));
    } else if (is_resumed && penalty == first_penalty) {
      start = checkpoint->load(attempt.search_sectors());
      solution.costs.resumed_iterations = start.iterations;
      workplace.monitor.note({"resuming from iteration {} of the checkpoint {}", start.iterations,
                              options.checkpoint->string()});
    }
    attempt.run(std::move(start), checkpoint ? &*checkpoint : nullptr, solution);
    if (attempt.holds_higher_spin() && solution.converged()) {
      if (penalty < kLargestSpinPenalty) continue;
      solution.why_not = {"states of higher spin could not be separated"};
    }
    if (may_drop_guess) options.guess.reset();
    if (!options.afterwards.keeps_wave_function || !(solution.converged() || options.keeps_unconverged))
      return solution;
    if (stays_in_parts(workplace, options.afterwards))
      solution.logged = attempt.logged_states(solution.irreps());
    else
      solution.wave_function = attempt.wave_function(solution.irreps());
    return solution;
  }
}

}  // namespace

void SolveCosts::add(const SolveCosts& later) {
  iterations += later.iterations;
  products += later.products;
  resumed_iterations += later.resumed_iterations;
  statistics.add(later.statistics);
  search_seconds += later.search_seconds;
  analysis_seconds += later.analysis_seconds;
}

std::vector<int> Solution::irreps() const {
  std::vector<int> irreps;
  irreps.reserve(states.size());
  for (const State& state : states) irreps.push_back(state.irrep);
  return irreps;
}

Solution solve(const Problem& problem, const Workplace& given, SolveOptions options) {
  given.executor.drop_worker();
  Workplace workplace = given;
  if (given.placement == Placement::kShared && problem.largest_block() < kLeastWorthSharing &&
      !options.long_guess) {
    workplace.placement = Placement::kHere;
    if (plan_memory(problem, workplace, options.afterwards).least > double(given.resources.memory))
      workplace.placement = given.placement;
  }
  try {
    return solve_once(problem, workplace, options, true);
  } catch (const device::Failure& failure) {
    std::exchange(workplace.device, nullptr)->give_up(failure);
    // A device that computes wrongly may have spoilt the checkpoint before it was caught.
    return solve_once(problem, workplace, options, failure.kind != device::Failure::kWrong);
  }
}

}  // namespace sigmaq
