#include "master/selection/track_solver.h"

#include <fmt/core.h>

namespace sigmaq {
namespace {

// A smaller space is solved again sooner than its iterations are saved.
constexpr std::size_t kSmallestSavedSolve = 50000;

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

std::string TrackSolver::solve(Track& track, double tolerance, bool is_last,
                               const std::function<void(const SolveProgress&)>& show_progress) {
  const StateChoice states{track.weights.size(), whole_.states.multiplicity, kAllIrreps, tolerance};
  const Problem problem = make_problem(whole_.system, whole_.symmetry, track.wave_function.determinants,
                                       states, options_.resources.memory);
  SolveOptions particulars;
  if (checkpoint_ != nullptr && track.size() >= kSmallestSavedSolve)
    particulars.checkpoint = checkpoint_->folder_of_solve(track, whole_.system.integrals);
  particulars.guess = std::move(track.wave_function);
  particulars.show_progress = show_progress;
  particulars.finds_occupations = is_last && options_.finds_occupations;
  Solution solution = solve_for_selection(problem, executor_, options_, std::move(particulars));

  track.wave_function = std::move(solution.wave_function);
  track.states.clear();
  for (Solution::State& state : solution.states) track.states.push_back({std::move(state)});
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
  return solution.why_not;
}

}  // namespace sigmaq
