#include "master/solver/solver.h"

#include <cmath>
#include <system_error>

#include "common/chemistry/folding.h"
#include "common/chemistry/spin.h"
#include "common/jobs/sigma_job.h"
#include "common/support/errors.h"
#include "common/support/progress.h"
#include "master/density/density_calculator.h"
#include "master/solver/checkpoint.h"
#include "master/solver/sector_operator.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// A penalty near a typical exchange integral costs no iterations. It is raised if a higher spin gets through.
constexpr double kFirstSpinPenalty = 0.05;
constexpr double kLargestSpinPenalty = 1e9;

constexpr const char* kStalled = "the residuals stopped falling at the limit of double precision";

// Part of the checkpoint format: it also pins the order of the determinants.
Hash fingerprint_of(const Problem& problem, const Space& space) {
  ByteWriter writer;
  const auto put_hash = [&](const auto& array) { writer.put(hash_of(std::as_bytes(std::span(array)))); };
  const Integrals& integrals = problem.system.integrals;
  writer.put(integrals.core);
  for (const TwoBodyIntegrals* block : integrals.distinct_blocks())
    put_hash(block->entries()), writer.put(block->permutations());
  for (const Spin spin : {kAlpha, kBeta})
    put_hash(integrals.one_body[spin]), put_hash(space.strings[spin]->list().bits());
  put_hash(space.symmetry.labels);
  put_hash(space.row_start);
  put_hash(space.beta_start);
  put_hash(*space.beta_ids);
  writer.put<std::uint64_t>(problem.states.roots);
  writer.put(problem.states.multiplicity.value_or(0));
  for (const Problem::Block& block : problem.blocks)
    writer.put(std::array{block.sector.label, block.sector.flip, block.family});
  return hash_of(writer.take());
}

// A search with one strength of the spin penalty.
class Attempt {
 public:
  Attempt(const Problem& problem, const Space& space, Executor& executor, const SolveOptions& options,
          SavedSolve start, std::vector<ProductTimes>& times)
      : problem_(problem),
        space_(space),
        executor_(executor),
        options_(options),
        penalty_(start.spin_penalty),
        integrals_(penalty_ == 0
                       ? problem.system.integrals
                       : with_spin_penalty(problem.system.integrals, penalty_, space.electrons(kBeta))),
        diagonal_(integrals_, space),
        is_split_(std::ranges::count_if(problem.shape.size.determinants,
                                        [](double count) { return count > 0; }) > 1) {
    executor.start_job(sigma_job(integrals_, space, options.memory.widest),
                       {options.resources.threads, std::size_t(options.memory.for_worker)});
    const SigmaContext context{integrals_, diagonal_, executor, options.memory.widest, times};
    const Guess guess(options.guess, space);
    std::vector<SearchBlock> blocks;
    for (const Problem::Block& block : problem.blocks) {
      Space part = space.sector_of(block.sector);
      const std::size_t most_roots = count_states(part);
      if (most_roots == 0) continue;
      std::vector<Vector> guesses = guess.project_on(part);
      operators_.push_back(std::make_unique<SectorOperator>(context, std::move(part)));
      blocks.push_back({operators_.back().get(), block.family, most_roots, std::move(guesses)});
    }
    if (blocks.empty()) throw InputError("the space holds no state of that multiplicity and irrep");
    const SearchSettings settings{
        problem.states.roots,
        options.most_iterations,
        options.memory.is_tight,
        options.is_distributed,
        options.scratch,
        problem.symmetry.has_fragments,
        options.follows_guess && options.guess.states.size() >= problem.states.roots};
    search_.emplace(std::move(blocks), settings, std::move(start.search));
  }

  const SearchState& state() const { return search_->state(); }

  // Returns why it did not converge, or nothing.
  std::string converge(double tolerance, Checkpoint* checkpoint) {
    const auto monitor = [&](double residual) {
      if (checkpoint != nullptr) save_to(*checkpoint);
      const std::vector<Root> roots = search_->roots();
      if (!roots.empty())
        options_.show_progress({state().iterations, roots.front().value + integrals_.core, residual});
      if (options_.stop_requested()) throw Stopped("stopped by a signal");
      return true;
    };
    try {
      if (search_->converge(tolerance, monitor)) return {};
      const bool is_at_limit = std::ranges::any_of(
          state().blocks, [&](const BlockState& block) { return block.steps >= options_.most_iterations; });
      return is_at_limit ? "--max-iterations was reached" : kStalled;
    } catch (const Stopped& stop) {
      return stop.what();
    }
  }

  struct Found {
    std::vector<Solution::State> states;
    std::vector<LabelledVector> vectors;
    bool holds_higher_spin = false;
  };

  Found examine() {
    Found found;
    DensityCalculator densities(space_, executor_, options_.resources);
    const double ms = (space_.electrons(kAlpha) - space_.electrons(kBeta)) / 2.0;
    const int electrons = space_.electrons(kAlpha) + space_.electrons(kBeta);
    const double top_spin = std::min(electrons, 2 * space_.orbitals() - electrons) / 2.0;
    for (const Root& root : search_->roots()) {
      SectorOperator& matrix = *operators_[root.block];
      const int label = matrix.part().sector.label;
      Vector x = search_->vector_of(root);
      if (options_.is_distributed &&
          !matrix.sample_agrees({&x, 1}, {0, x.size()}, search_->image_of(root), 16))
        throw std::runtime_error(
            "a node computes wrongly: rows of the final product differ from the master's own");
      const Space unfolded = space_.sector_of({label, 0});
      if (matrix.part().sector.flip != 0) x = unfold(matrix.part(), unfolded, x);
      Solution::State state{root.value + integrals_.core,
                            {},
                            problem_.irrep_of(label),
                            root.residual,
                            leading_determinants(unfolded, x, 5)};
      if (state.leading.states[0].coefficients.front() < 0) {
        for (double& coefficient : x) coefficient = -coefficient;
        for (double& coefficient : state.leading.states[0].coefficients) coefficient = -coefficient;
      }
      if (problem_.system.integrals.is_restricted()) {
        const double excess = raised_norm(unfolded, x);
        state.spin_squared = excess + ms * (ms + 1);
        // What the penalty added to the energy and, at most, took from the residual.
        state.energy -= penalty_ * excess;
        state.residual += penalty_ * std::sqrt(excess * (top_spin * (top_spin + 1) - ms * (ms + 1)));
        found.holds_higher_spin |= penalty_ != 0 && excess > 0.1;
      }
      if (options_.finds_occupations)
        state.occupations =
            natural_occupations(densities.between({label, x}, {label, x}, 1), space_.symmetry.labels,
                                problem_.system.integrals.is_restricted());
      // A space with one label has nothing to leak into.
      if (is_split_) state.residual = std::hypot(state.residual, problem_.symmetry.leak);
      if (options_.keeps_wave_function) found.vectors.push_back({label, state.energy, std::move(x)});
      found.states.push_back(std::move(state));
    }
    return found;
  }

 private:
  // Only a small sector can run out of states of one spin.
  std::size_t count_states(const Space& part) const {
    if (penalty_ == 0 || part.size() > 200 * problem_.states.roots) return part.size();
    return count_lowest_spin_states(space_.sector_of({part.sector.label, 0}));
  }

  // A full disk must not end a solve that can still finish.
  void save_to(Checkpoint& checkpoint) {
    try {
      checkpoint.save(penalty_, state());
    } catch (const std::system_error& error) {
      options_.show_note(fmt::format("the checkpoint stays at an earlier iteration: {}", error.what()));
    }
  }

  const Problem& problem_;
  const Space& space_;
  Executor& executor_;
  const SolveOptions& options_;
  double penalty_;
  Integrals integrals_;
  Diagonal diagonal_;
  bool is_split_;
  std::vector<std::unique_ptr<SectorOperator>> operators_;
  std::optional<RootSearch> search_;
};

}  // namespace

std::string describe(const SolveProgress& progress) {
  return fmt::format("iteration {:>3}: energy {:.10f}, residual {:.1e}", progress.iterations, progress.energy,
                     progress.residual);
}

std::vector<int> Solution::irreps() const {
  std::vector<int> irreps;
  for (const State& state : states) irreps.push_back(state.irrep);
  return irreps;
}

double Solution::sigma_seconds() const {
  double sum = 0;
  for (const ProductTimes& times : product_times) sum += times.seconds;
  return sum;
}

Solution solve(const Problem& problem, Executor& executor, SolveOptions options) {
  const Space space = build_space(problem);
  const double tolerance = problem.states.tolerance;
  Solution solution;

  SavedSolve start{problem.needs_spin_penalty() ? kFirstSpinPenalty : 0, {}};
  std::optional<Checkpoint> checkpoint;
  if (options.checkpoint) {
    if (auto saved =
            checkpoint.emplace(*options.checkpoint, fingerprint_of(problem, space)).load(options.scratch)) {
      start = std::move(*saved);
      solution.resumed_iterations = start.search.iterations;
      options.show_note(fmt::format("resuming from iteration {} of the checkpoint {}",
                                    start.search.iterations, options.checkpoint->string()));
    }
  }
  options.guess = shift_spin_projection(std::move(options.guess), space.electrons(kAlpha));

  Attempt::Found found;
  do {
    const double penalty = start.spin_penalty;
    Attempt attempt(problem, space, executor, options, std::move(start), solution.product_times);
    // The reported residual also covers the penalty and the neglected integrals, so the search aims lower.
    for (double aim = tolerance * (penalty == 0 ? 0.999 : 0.7);; aim /= 2) {
      const Stopwatch clock;
      solution.why_not = attempt.converge(aim, checkpoint ? &*checkpoint : nullptr);
      const double searched = clock.seconds();
      release_freed_memory();
      found = attempt.examine();
      solution.search_seconds += searched;
      solution.analysis_seconds += clock.seconds() - searched;
      const bool is_tight = std::ranges::all_of(
          found.states, [&](const Solution::State& state) { return state.residual <= tolerance; });
      if (aim < 1e-4 * tolerance && !is_tight) solution.why_not = kStalled;
      if (is_tight || found.holds_higher_spin || !solution.why_not.empty()) break;
    }
    solution.iterations = attempt.state().iterations;
    solution.products = attempt.state().products;
    start = {4 * penalty, {{}, solution.iterations, solution.products}};
    if (found.holds_higher_spin && penalty > kLargestSpinPenalty)
      solution.why_not = "states of higher spin could not be separated";
  } while (found.holds_higher_spin && solution.why_not.empty());

  solution.converged = solution.why_not.empty();
  solution.states = std::move(found.states);
  if (!options.keeps_wave_function || !(solution.converged || options.keeps_unconverged)) return solution;
  const std::vector<int> labels = problem.labels_in_use(solution.irreps());
  solution.wave_function = assemble_wave_function(space, labels, std::move(found.vectors));
  if (problem.given_alpha_electrons != space.electrons(kAlpha)) {
    solution.wave_function =
        shift_spin_projection(std::move(solution.wave_function), problem.given_alpha_electrons);
    fill_out(solution.wave_function, build_given_space(problem), labels);
  }
  return solution;
}

}  // namespace sigmaq
