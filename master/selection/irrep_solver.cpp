#include "master/selection/irrep_solver.h"

#include <cmath>

#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// A smaller space is solved again sooner than its iterations are saved.
constexpr std::size_t kSmallestSavedSolve = 50000;

// From here on a lone state is not checked for being overtaken.
constexpr std::size_t kSmallestSettledSpace = 200000;

// States cross as a space grows, so each takes its say from the earlier ones that it overlaps. Empty if one
// with a say is not among them, and `may_lose` is not set.
std::optional<std::vector<double>> inherited_weights(const IrrepSpace& irrep_space, const WaveFunction& now,
                                                     const Symmetry& symmetry, bool may_lose) {
  const Space space = list_space(now.determinants, symmetry);
  const Space part = space.sector_of({irrep_space.label, 0});
  const std::vector<Vector> before = Guess(irrep_space.wave_function, space).project_on(part),
                            after = Guess(now, space).project_on(part);
  std::vector<double> weights(std::max(after.size(), irrep_space.weights.size()), 1.0);
  for (std::size_t j = 0; j < std::min(before.size(), irrep_space.weights.size()); ++j) {
    const double norm = dot(before[j], before[j]);
    double found = 0;
    for (std::size_t k = 0; k < after.size(); ++k) {
      const double share = std::pow(dot(before[j], after[k]), 2) / norm;
      found += share;
      weights[k] = std::max(0.0, weights[k] + share * (irrep_space.weights[j] - 1));
    }
    if (found < 0.5 && irrep_space.weights[j] > 0 && !may_lose) return std::nullopt;
  }
  return weights;
}

}  // namespace

Notice why_too_large(const SelectionProblem& problem, std::size_t determinants, std::size_t present,
                     const Workplace& workplace, const SelectOptions& options) {
  const Problem& whole = problem.groups.front();
  const double size = std::min(double(determinants), whole.most_in_wave_function());
  Problem typical = whole;
  const Problem::Block block = whole.blocks.front();
  typical.blocks = {{block.sector, block.sector.flip == 0 ? size : size / 2}};
  std::ranges::fill(typical.given_determinants, 0);
  typical.given_determinants[block.sector.label] = size;
  typical.shape.size.determinants = typical.given_determinants;
  for (double& strings : typical.shape.size.strings) strings = std::min(strings, size / 50 + 1);
  typical.shape.is_product = false;
  typical.source = Space();
  // The space is held as a list, with its states, while it is solved.
  const double listed =
      (16.0 * words_for(whole.shape.orbitals) + 8 * double(problem.roots())) * (size - double(present));
  const double need = plan_memory(typical, workplace, options.afterwards).least + listed;
  if (need <= double(workplace.resources.memory)) return {};
  return {"{:.0f} determinants need {} of memory and {} are allowed", size, format_need(need),
          format_bytes(double(workplace.resources.memory))};
}

IrrepSolver::IrrepSolver(const SelectionProblem& problem, const Workplace& workplace,
                         const SelectOptions& options, const SelectionCheckpoint* checkpoint)
    : problem_(problem), workplace_(workplace), options_(options), checkpoint_(checkpoint) {}

// A more compact state, such as one of high spin, may slip under one that is followed and would end lower.
// More states are then solved for, until the lost one is among them.
Notice IrrepSolver::solve(IrrepSpace& irrep_space, const Settings& settings,
                          const std::function<void(double, std::string_view)>& progress) {
  const Problem& whole = problem_.groups[irrep_space.group];
  Workplace workplace = workplace_;
  workplace.monitor.progress = progress;
  costs_.statistics.index.held.reset();
  const bool may_cross = irrep_space.weights.size() > 1 || irrep_space.size() < kSmallestSettledSpace;
  const std::size_t most = std::max(irrep_space.weights.size(), whole.states.roots + kMostExtraGuards);
  for (std::size_t roots = irrep_space.weights.size();; roots = std::min(most, roots + 1 + roots / 2)) {
    const Problem problem = make_problem(
        whole.system, whole.symmetry, std::cref(irrep_space.wave_function.determinants),
        {roots, whole.states.multiplicity, kAllIrreps, settings.tolerance}, workplace.resources.memory);
    SolveOptions particulars{.most_iterations = options_.most_iterations,
                             // Lent, so that the space keeps its states if the solve fails.
                             .guess = {std::shared_ptr<void>(), &irrep_space.wave_function},
                             .follows_guess = !settings.searches,
                             .afterwards = {.keeps_wave_function = true},
                             .keeps_unconverged = true,
                             .keeps_index = settings.is_last && options_.keeps_index,
                             .finds_occupations = settings.is_last && options_.finds_occupations,
                             // Rounding would otherwise decide between equal candidates.
                             .summation = settings.is_last ? Summation::kFastest : Summation::kReproducible};
    if (checkpoint_ != nullptr && irrep_space.size() >= kSmallestSavedSolve)
      particulars.checkpoint = checkpoint_->folder_of_solve(irrep_space, roots, whole.system.integrals);
    Solution solution = sigmaq::solve(problem, workplace, std::move(particulars));
    costs_.add(solution.costs);
    if (may_cross && solution.converged()) {
      auto weights = inherited_weights(irrep_space, solution.wave_function, whole.symmetry,
                                       roots == most || solution.states.size() < roots);
      if (!weights) continue;
      irrep_space.weights = std::move(*weights);
    }
    irrep_space.wave_function = std::move(solution.wave_function);
    irrep_space.states.clear();
    for (Solution::State& state : solution.states) irrep_space.states.push_back({std::move(state)});
    irrep_space.weights.resize(std::max(irrep_space.weights.size(), irrep_space.states.size()), 1);
    return solution.why_not;
  }
}

}  // namespace sigmaq
