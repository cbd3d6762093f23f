#include "master/selection/track_solver.h"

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

Notice why_too_large(const Problem& whole, std::size_t determinants, std::size_t present,
                     const Workplace& workplace, const SelectOptions& options) {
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
      (16.0 * words_for(whole.shape.orbitals) + 8 * double(whole.states.roots)) * (size - double(present));
  const double need = plan_memory(typical, workplace, options.afterwards).least + listed;
  if (need <= double(workplace.resources.memory)) return {};
  return {"{:.0f} determinants need {} of memory and {} are allowed", size, format_need(need),
          format_bytes(double(workplace.resources.memory))};
}

TrackSolver::TrackSolver(const Problem& whole, const Workplace& workplace, const SelectOptions& options,
                         const SelectionCheckpoint* checkpoint)
    : whole_(whole), workplace_(workplace), options_(options), checkpoint_(checkpoint) {}

// A more compact state, such as one of high spin, may slip under one that is followed and would end lower.
// More states are then solved for, until the lost one is among them.
Notice TrackSolver::solve(Track& track, const Settings& settings,
                          const std::function<void(double, std::string_view)>& progress) {
  Workplace workplace = workplace_;
  workplace.monitor.progress = progress;
  costs_.statistics.index.held.reset();
  const bool may_cross = track.weights.size() > 1 || track.size() < kSmallestSettledSpace;
  const std::size_t most = std::max(track.weights.size(), whole_.states.roots + kMostExtraGuards);
  for (std::size_t roots = track.weights.size();; roots = std::min(most, roots + 1 + roots / 2)) {
    const Problem problem = make_problem(
        whole_.system, whole_.symmetry, std::cref(track.wave_function.determinants),
        {roots, whole_.states.multiplicity, kAllIrreps, settings.tolerance}, workplace.resources.memory);
    SolveOptions particulars{.most_iterations = options_.most_iterations,
                             // Lent, so that the track keeps its states if the solve fails.
                             .guess = {std::shared_ptr<void>(), &track.wave_function},
                             .follows_guess = !settings.is_last && !settings.is_contested,
                             .afterwards = {.keeps_wave_function = true},
                             .keeps_unconverged = true,
                             .keeps_index = settings.is_last && options_.keeps_index,
                             .finds_occupations = settings.is_last && options_.finds_occupations};
    if (checkpoint_ != nullptr && track.size() >= kSmallestSavedSolve)
      particulars.checkpoint = checkpoint_->folder_of_solve(track, roots, whole_.system.integrals);
    Solution solution = sigmaq::solve(problem, workplace, std::move(particulars));
    costs_.add(solution.costs);
    if (may_cross && solution.converged()) {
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

}  // namespace sigmaq
