#include "master/selection/track_solver.h"

#include <fmt/core.h>

#include <cmath>

#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// A smaller space is solved again sooner than its iterations are saved.
constexpr std::size_t kSmallestSavedSolve = 50000;

// From here on a lone state is not checked for being overtaken, which spares a copy of it.
constexpr std::size_t kSmallestSettledSpace = 200000;

// States cross as a space grows, so each takes its say from the earlier ones that it overlaps. Empty if one
// with a say is not among them, and `may_lose` is not set.
std::optional<std::vector<double>> inherited_weights(const Track& track, const WaveFunction& now,
                                                     const Symmetry& symmetry, bool may_lose) {
  const Space space = list_space(now.determinants, symmetry);
  const Space part = space.sector_of({track.label, 0});
  const std::vector<Vector> before = Guess(track.wave_function, space).project_on(part),
                            after = Guess(now, space).project_on(part);
  std::vector<double> weights(std::max(after.size(), track.weights.size()), 1.0);
  for (std::size_t j = 0; j < std::min(before.size(), track.weights.size()); ++j) {
    const double norm = dot(before[j], before[j]);
    double found = 0;
    for (std::size_t k = 0; k < after.size(); ++k) {
      const double share = std::pow(dot(before[j], after[k]), 2) / norm;
      found += share;
      weights[k] = std::max(0.0, weights[k] + share * (track.weights[j] - 1));
    }
    if (found < 0.5 && track.weights[j] > 0 && !may_lose) return std::nullopt;
  }
  return weights;
}

}  // namespace

Solution solve_for_selection(const Problem& problem, Executor& executor, const SelectOptions& options,
                             SolveOptions particulars) {
  particulars.resources = options.resources;
  particulars.memory =
      plan_memory(problem, options.resources,
                  {options.computes_locally, problem.states.roots + particulars.guess.states.size()});
  require_fit(problem, particulars.memory, options.resources);
  particulars.scratch = scratch_folder(particulars.memory, options.scratch, options.show_note);
  particulars.most_iterations = options.most_iterations;
  particulars.is_distributed = options.is_distributed;
  particulars.keeps_wave_function = particulars.keeps_unconverged = true;
  particulars.show_note = options.show_note;
  particulars.stop_requested = options.stop_requested;
  return solve(problem, executor, std::move(particulars));
}

std::string why_too_large(const Problem& whole, std::size_t determinants, const SelectOptions& options) {
  const double size = std::min(double(determinants), whole.determinants());
  Problem typical = whole;
  const Problem::Block block = whole.blocks.front();
  typical.blocks = {{block.sector, 0, block.sector.flip == 0 ? size : size / 2}};
  std::ranges::fill(typical.given_determinants, 0);
  typical.given_determinants[block.sector.label] = size;
  typical.shape.size.determinants = typical.given_determinants;
  for (double& strings : typical.shape.size.strings) strings = std::min(strings, size / 50 + 1);
  typical.shape.is_product = false;
  const double need =
      plan_memory(typical, options.resources, {options.computes_locally, 2 * whole.states.roots}).least;
  if (need <= double(options.resources.memory)) return {};
  return fmt::format("{:.0f} determinants need {} of memory and {} are allowed", size, format_need(need),
                     format_bytes(double(options.resources.memory)));
}

TrackSolver::TrackSolver(const Problem& whole, Executor& executor, const SelectOptions& options,
                         const SelectionCheckpoint* checkpoint)
    : whole_(whole), executor_(executor), options_(options), checkpoint_(checkpoint) {}

// A more compact state, such as one of high spin, may slip under one that is followed and would end lower.
// More states are then solved for, until the lost one is among them.
std::string TrackSolver::solve(Track& track, const Settings& settings,
                               const std::function<void(const SolveProgress&)>& show_progress) {
  const bool may_cross = track.weights.size() > 1 || track.size() < kSmallestSettledSpace;
  const std::size_t most = std::max(track.weights.size(), whole_.states.roots + kMostExtraGuards);
  for (std::size_t roots = track.weights.size();; roots = std::min(most, roots + 1 + roots / 2)) {
    const Problem problem = make_problem(whole_.system, whole_.symmetry, track.wave_function.determinants,
                                         {roots, whole_.states.multiplicity, kAllIrreps, settings.tolerance},
                                         options_.resources.memory);
    SolveOptions particulars;
    if (checkpoint_ != nullptr && track.size() >= kSmallestSavedSolve)
      particulars.checkpoint = checkpoint_->folder_of_solve(track, roots, whole_.system.integrals);
    particulars.guess = may_cross ? track.wave_function : std::move(track.wave_function);
    particulars.show_progress = show_progress;
    particulars.finds_occupations = settings.is_last && options_.finds_occupations;
    particulars.follows_guess = !settings.is_last && !settings.is_contested;
    Solution solution = solve_for_selection(problem, executor_, options_, std::move(particulars));
    count(solution);
    if (may_cross && solution.converged) {
      auto weights = inherited_weights(track, solution.wave_function, whole_.symmetry,
                                       roots == most || solution.states.size() < roots);
      if (!weights) continue;
      track.weights = std::move(*weights);
    }
    track.wave_function = std::move(solution.wave_function);
    track.states.clear();
    for (Solution::State& state : solution.states) track.states.push_back({std::move(state)});
    track.weights.resize(std::max(track.weights.size(), track.states.size()), 1);
    return solution.why_not;
  }
}

void TrackSolver::count(const Solution& solution) {
  totals_.iterations += solution.iterations;
  totals_.products += solution.products;
  totals_.resumed_iterations += solution.resumed_iterations;
  totals_.search_seconds += solution.search_seconds;
  totals_.analysis_seconds += solution.analysis_seconds;
  for (std::size_t width = 0; width < solution.product_times.size(); ++width) {
    ProductTimes& all = totals_.product_times[width];
    const ProductTimes& own = solution.product_times[width];
    if (own.count != 0) all = {all.count + own.count, all.seconds + own.seconds, own.fastest};
  }
}

}  // namespace sigmaq
