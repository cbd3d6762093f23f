#include "master/solver/solver.h"

#include <cmath>
#include <system_error>

#include "common/chemistry/spin.h"
#include "common/support/stopwatch.h"
#include "master/solver/checkpoint.h"
#include "master/solver/model_trust.h"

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
    vectors_ = make_local_vectors(problem, integrals_, space, sectors_, memory, workplace);
    for (std::size_t s = 0; s < sectors_.size(); ++s) search_sectors_[s].vectors = &vectors_->of(s);
  }

  const std::vector<SearchSector>& search_sectors() const { return search_sectors_; }

  void take_guess(const WaveFunction& guess) {
    std::vector<Block> parts = vectors_->project(guess);
    for (std::size_t s = 0; s < sectors_.size(); ++s) search_sectors_[s].guesses = std::move(parts[s]);
    follows_guess_ = options_.follows_guess && guess.states.size() >= problem_.states.roots;
  }

  // Adds to the solution's costs, and sets its states and why they did not converge.
  void run(SearchState start, Checkpoint* checkpoint, Solution& solution) {
    begin(std::move(start));
    const double tolerance = problem_.states.tolerance;
    for (double aim = penalty_ == 0 ? kAim : kAimWithPenalty;; aim /= 2) {
      const Stopwatch clock;
      solution.why_not = converge(aim * tolerance, checkpoint);
      const double searched = clock.seconds();
      solution.states = examine();
      solution.costs.search_seconds += searched;
      solution.costs.analysis_seconds += clock.seconds() - searched;
      const bool is_tight = std::ranges::all_of(
          solution.states, [&](const Solution::State& state) { return state.residual <= tolerance; });
      if (aim < kLowestAim && !is_tight) solution.why_not = stalled();
      if (is_tight || holds_higher_spin_ || !solution.converged()) break;
    }
    solution.costs.iterations = search_->state().iterations;
    solution.costs.products = search_->state().products;
    search_.reset();
    solution.costs.statistics.add(vectors_->end_products(options_.keeps_index));
    IndexStatistics& index = solution.costs.statistics.index;
    if (double(index.bytes) + 2 * memory_.afterwards > double(workplace_.resources.memory))
      index.held.reset();
  }

  bool holds_higher_spin() const { return holds_higher_spin_; }

  WaveFunction wave_function(const std::vector<int>& irreps) {
    const Space space = problem_.changes_spin_projection() ? build_given_space(problem_) : space_;
    return vectors_->wave_function(std::move(found_), space, problem_.labels_of_wave_function(irreps));
  }

 private:
  void begin(SearchState start) {
    vectors_->begin_products(memory_.for_search, options_.summation);
    SearchSettings settings{.roots = problem_.states.roots,
                            .most_steps = options_.most_iterations,
                            .is_memory_tight = memory_.is_tight,
                            .checks_products = is_distributed(),
                            .follows_guesses = follows_guess_};
    settings.judge_models = [this](std::size_t sector, std::size_t row) {
      const Determinant leader = space_.sector_of(sectors_[sector]).at(row);
      ModelTrust trust = judge_models(problem_.system.integrals, problem_.symmetry,
                                      space_.string(kAlpha, leader.alpha), space_.string(kBeta, leader.beta));
      trust.expected_value += problem_.system.integrals.core - integrals_.core;
      return trust;
    };
    search_.emplace(std::move(search_sectors_), std::move(settings), std::move(start));
  }

  bool is_distributed() const { return workplace_.placement != Placement::kHere; }

  // Returns why it did not converge, or nothing.
  Notice converge(double tolerance, Checkpoint* checkpoint) {
    found_.clear();
    try {
      const RootSearch::Outcome outcome = search_->converge(tolerance, [&] {
        if (checkpoint != nullptr) save_to(*checkpoint);
        show_progress();
        workplace_.monitor.stop_if_requested();
      });
      if (outcome == RootSearch::Outcome::kOutOfSteps) return {"{} was reached", Setting{"max_iterations"}};
      return outcome == RootSearch::Outcome::kStalled ? stalled() : Notice();
    } catch (const Stopped& stop) {
      return stop.notice();
    }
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
    const bool is_probing = std::ranges::any_of(search_->state().sectors, [](const SectorState& sector) {
      return sector.probe.depth != ProbeDepth::kNone;
    });
    workplace_.monitor.progress(
        done, fmt::format("iteration {:>3}: energy {:.10f}, residual {:.1e}{}", search_->state().iterations,
                          roots.front().value + integrals_.core, residual,
                          is_probing ? "; looking for lower states" : ""));
  }

  // A full disk must not end a solve that can still finish.
  void save_to(Checkpoint& checkpoint) {
    try {
      checkpoint.save(penalty_, search_->state(),
                      [&](std::size_t s) -> VectorSpace& { return vectors_->of(s); });
    } catch (const std::system_error& error) {
      workplace_.monitor.note({"the checkpoint stays at an earlier iteration: {}", error.what()});
    }
  }

  std::vector<Solution::State> examine() {
    const double ms = (space_.electrons(kAlpha) - space_.electrons(kBeta)) / 2.0;
    const int electrons = space_.electrons(kAlpha) + space_.electrons(kBeta);
    const double top_spin = std::min(electrons, 2 * space_.orbitals() - electrons) / 2.0;
    // A space with one label has nothing to leak into.
    const bool may_leak =
        std::ranges::count_if(problem_.shape.size.determinants, [](double count) { return count > 0; }) > 1;
    std::vector<Solution::State> states;
    for (const Root& root : search_->roots()) {
      const auto [vector, image] = search_->vector_and_image(root);
      if (is_distributed()) vectors_->check_image(root.sector, vector, image);
      CiVectors::Analysis analysis = vectors_->analyse(root.sector, vector, options_.finds_occupations);
      std::vector<double>& leading = analysis.leading.states[0].coefficients;
      const double sign = std::copysign(1.0, leading.front());
      for (double& coefficient : leading) coefficient *= sign;
      // What the penalty added to the energy and, at most, took from the residual.
      const double excess = analysis.raised_norm;
      const double energy = root.value + integrals_.core - penalty_ * excess;
      const double residual =
          root.residual + penalty_ * std::sqrt(excess * (top_spin * (top_spin + 1) - ms * (ms + 1)));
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
  bool follows_guess_ = false;
  std::optional<RootSearch> search_;
  double largest_residual_ = 0;
  std::vector<CiVectors::State> found_;
  bool holds_higher_spin_ = false;
};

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
  for (const State& state : states) irreps.push_back(state.irrep);
  return irreps;
}

Solution solve(const Problem& problem, const Workplace& workplace, SolveOptions options) {
  workplace.executor.drop_worker();
  const MemoryPlan memory = plan_memory(problem, workplace, options.afterwards);
  const Space space = build_space(problem);
  std::optional<Checkpoint> checkpoint;
  if (options.checkpoint) checkpoint.emplace(*options.checkpoint, problem, space);
  const bool is_resumed = checkpoint && checkpoint->saved_spin_penalty();
  double first_penalty = problem.needs_spin_penalty() ? kFirstSpinPenalty : 0;
  if (is_resumed) first_penalty = checkpoint->saved_spin_penalty().value_or(0);

  Solution solution;
  for (double penalty = first_penalty;; penalty *= kSpinPenaltyGrowth) {
    Attempt attempt(problem, space, workplace, options, memory, penalty);
    if (options.guess) attempt.take_guess(*options.guess);
    if (penalty == 0) options.guess.reset();
    SearchState start{solution.costs.iterations, solution.costs.products};
    if (is_resumed && penalty == first_penalty) {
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
    options.guess.reset();
    if (options.afterwards.keeps_wave_function && (solution.converged() || options.keeps_unconverged))
      solution.wave_function = attempt.wave_function(solution.irreps());
    return solution;
  }
}

}  // namespace sigmaq
