#include "master/davidson/root_search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <stdexcept>

#include "common/support/parallel.h"
#include "master/davidson/davidson.h"

namespace sigmaq {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kDegenerate = 1e-7;

std::size_t model_size(std::size_t size, std::size_t roots) {
  return std::max<std::size_t>(3 * roots + 32,
                               std::min<std::size_t>(500, std::size_t(2 * std::cbrt(double(size)))));
}

std::size_t basis_limit(std::size_t roots, bool is_memory_tight) {
  return is_memory_tight ? 3 * roots : 4 * roots + 4;
}

}  // namespace

double vectors_held(const SearchSettings& settings, std::size_t blocks, double largest_block) {
  const std::size_t open = std::min(blocks, settings.roots + 1);
  const std::size_t followed = settings.roots + open * care_for(settings.roots, largest_block).guards;
  const std::size_t basis =
      basis_limit(followed, settings.is_memory_tight) + (open - 1) * basis_limit(0, settings.is_memory_tight);
  return std::min(2.0 * double(basis) + double(followed), 3 * largest_block * double(open)) + double(open);
}

struct RootSearch::Block {
  SearchBlock given;
  Model model;
  Eigen::VectorXd model_values;
  std::unique_ptr<Davidson> davidson;
  double best_residual = kInfinity;
  int steps_without_gain = 0;

  bool is_exact() const { return model.rows.size() == given.matrix->size(); }
};

struct RootSearch::Plan {
  std::size_t block = 0;
  std::vector<int> active;
  std::size_t launched = 0;  // of the candidates
  bool holds_wanted_root = false;
  bool needs_opening = false;  // it has guesses to try, or was ruled out too early
  double residual = 0;         // the largest of the active roots'
  double wanted_residual = 0;  // of those that are no guards

  bool has_work() const { return !active.empty() || launched != 0 || needs_opening; }
};

RootSearch::RootSearch(std::vector<SearchBlock> blocks, const SearchSettings& settings, SearchState saved)
    : settings_(settings), state_(std::move(saved)), blocks_(blocks.size()) {
  parallel_for(blocks.size(), [&](std::size_t b) {
    Block& block = blocks_[b];
    block.given = std::move(blocks[b]);
    const BlockOperator& matrix = *block.given.matrix;
    block.given.most_roots = std::min(block.given.most_roots, matrix.size());
    block.model = matrix.model(model_size(matrix.size(), settings.roots));
    block.model_values = eigenvalues_of(matrix_of(block.model));
  });
  const bool is_resumed = !state_.blocks.empty();
  if (is_resumed && state_.blocks.size() != blocks_.size())
    throw std::runtime_error("the saved search has other blocks");
  state_.blocks.resize(blocks_.size());
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    const BlockState& state = state_.blocks[b];
    const std::size_t size = blocks_[b].given.matrix->size();
    largest_block_ = std::max(largest_block_, double(size));
    if (state.values.empty()) reset(b);
    if (!state.values.empty()) blocks_[b].given.guesses.clear();
    const bool fits = std::ranges::all_of(state.candidates,
                                          [&](std::size_t c) { return c < blocks_[b].model.rows.size(); }) &&
                      (state.subspace.basis.empty() || state.subspace.basis.front().size() == size);
    if (!fits) throw std::runtime_error("the saved search has other blocks");
    if (!state.subspace.basis.empty()) open(b);
  }
}

RootSearch::~RootSearch() = default;

void RootSearch::reset(std::size_t block) {
  BlockState& state = state_.blocks[block];
  state = {{}, {}, {}, {}, std::vector<std::uint32_t>(blocks_[block].model.rows.size()), 0, state.steps};
  std::iota(state.candidates.begin(), state.candidates.end(), 0);
}

void RootSearch::open(std::size_t block) {
  blocks_[block].davidson =
      std::make_unique<Davidson>(*blocks_[block].given.matrix, blocks_[block].model, state_.blocks[block]);
}

// For each block, the value that a root must not exceed to matter. It comes from upper bounds, so it only
// falls.
std::vector<double> RootSearch::thresholds() const {
  std::vector<std::vector<double>> bounds(blocks_.size());
  std::map<int, double> lowest{{0, kInfinity}};
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    bounds[b] = state_.blocks[b].values;
    const std::size_t most = std::min(blocks_[b].given.most_roots, bounds[b].size() + settings_.roots);
    for (const std::uint32_t candidate : state_.blocks[b].candidates)
      if (bounds[b].size() < most) bounds[b].push_back(blocks_[b].model_values[candidate]);
    double& of_family = lowest.try_emplace(blocks_[b].given.family, kInfinity).first->second;
    for (const double bound : bounds[b]) of_family = std::min(of_family, bound);
  }
  const double admission = lowest[0] + kDegenerate;
  std::vector<double> counted;
  for (std::size_t b = 0; b < blocks_.size(); ++b)
    if (lowest[blocks_[b].given.family] <= admission)
      counted.insert(counted.end(), bounds[b].begin(), bounds[b].end());
  std::ranges::sort(counted);
  const double last_wanted = counted.size() < settings_.roots ? kInfinity : counted[settings_.roots - 1];
  std::vector<double> thresholds;
  for (const Block& block : blocks_)
    thresholds.push_back(lowest[block.given.family] <= admission ? last_wanted
                                                                 : std::min(last_wanted, admission));
  return thresholds;
}

Outlook RootSearch::outlook() const {
  double drop = 0;
  std::pair<double, double> lowest{kInfinity, 1};
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    const BlockState& state = state_.blocks[b];
    for (Eigen::Index k = 0; k < std::min(std::ssize(state.values), blocks_[b].model_values.size()); ++k) {
      drop = std::max(drop, blocks_[b].model_values[k] - state.values[k]);
      lowest = std::min(lowest, {state.values[k], state.model_weights[k]});
    }
  }
  const Care care = care_for(settings_.roots, largest_block_);
  return {care, care.drops * drop + care.margin, lowest.second};
}

RootSearch::Plan RootSearch::plan_for(std::size_t b, double threshold, const Outlook& outlook,
                                      double tolerance) const {
  const Block& block = blocks_[b];
  const BlockState& state = state_.blocks[b];
  Plan plan{b, {}};
  std::size_t wanted = 0;
  for (std::size_t k = 0; k < state.values.size(); ++k) {
    if (state.values[k] <= threshold) ++wanted;
    if (state.residuals[k] <= tolerance || outlook.is_settled(state, k, threshold)) continue;
    plan.active.push_back(int(k));
    plan.residual = std::max(plan.residual, state.residuals[k]);
    if (state.values[k] <= threshold) plan.wanted_residual = plan.residual;
  }
  const double window = block.is_exact() ? 0 : outlook.window;
  for (const std::uint32_t candidate : state.candidates) {
    const std::size_t followed = state.values.size() + plan.launched;
    const double value = block.model_values[candidate];
    // Enough roots are followed already, unless they have converged above this one.
    const bool is_missed = plan.active.empty() && wanted < settings_.roots;
    const bool is_wanted = value <= threshold && (followed < settings_.roots || is_missed);
    const bool is_guard = value - window <= threshold &&
                          followed < std::max<std::size_t>(std::min(wanted, settings_.roots), state.guesses) +
                                         outlook.care.guards;
    if (followed >= block.given.most_roots + state.guesses || !(is_wanted || is_guard)) break;
    wanted += is_wanted ? 1 : 0;
    ++plan.launched;
  }
  plan.holds_wanted_root = wanted != 0;
  plan.needs_opening = !block.given.guesses.empty() || (plan.holds_wanted_root && !block.davidson);
  return plan;
}

// A little of every other root of the model is mixed in. If a symmetry that nobody has named hides a lower
// state from this one, that state then keeps the residual up until it has been found.
Vector RootSearch::start_vector(std::size_t b, std::uint32_t candidate) const {
  const Block& block = blocks_[b];
  const Matrix& roots = block.davidson->preconditioner().model_roots().vectors;
  Eigen::VectorXd mix = Eigen::VectorXd::Unit(roots.cols(), candidate);
  if (!block.is_exact()) {
    std::mt19937 random(candidate);
    for (Eigen::Index k = candidate + 1; k < mix.size(); ++k)
      mix[k] = (random() % 2 == 0 ? 0.01 : -0.01) * (1 + double(random() % 1024) / 1024) /
               std::sqrt(double(k - candidate));
  }
  const Eigen::VectorXd in_model = roots * mix;
  Vector start(block.given.matrix->size(), 0.0);
  for (Eigen::Index i = 0; i < in_model.size(); ++i) start[block.model.rows[i]] = in_model[i];
  return start;
}

bool RootSearch::step(const Plan& plan) {
  Block& block = blocks_[plan.block];
  BlockState& state = state_.blocks[plan.block];
  if (!block.davidson) {
    const bool was_ruled_out = !state.values.empty();
    if (was_ruled_out) reset(plan.block);
    open(plan.block);
    if (was_ruled_out) return true;
  }
  Davidson::Step step{plan.active, std::exchange(block.given.guesses, {})};
  const bool tries_guesses = !step.starts.empty();
  if (!tries_guesses) {
    for (std::size_t k = 0; k < plan.launched; ++k)
      step.starts.push_back(start_vector(plan.block, state.candidates[k]));
    state.candidates.erase(state.candidates.begin(),
                           state.candidates.begin() + std::ptrdiff_t(plan.launched));
  }
  step.starts_are_precise = tries_guesses || block.is_exact();
  step.basis_limit = basis_limit(state.values.size() + step.starts.size(), settings_.is_memory_tight);
  const bool has_starts = !step.starts.empty();
  const std::size_t multiplied = block.davidson->advance(std::move(step));
  state_.products += multiplied;
  ++state_.iterations;
  ++state.steps;

  if (settings_.checks_products && multiplied != 0 &&
      block.davidson->space().asymmetry(Eigen::Index(multiplied)) > 1e-11)
    throw std::runtime_error("a node computes wrongly: its products are not those of a symmetric matrix");
  if (tries_guesses) {
    // A guess stands in for the model's roots that it mostly contains, and for no other.
    state.guesses = std::uint32_t(state.values.size());
    Matrix in_model(block.model.rows.size(), state.subspace.basis.size());
    for (Eigen::Index j = 0; j < in_model.cols(); ++j)
      for (Eigen::Index i = 0; i < in_model.rows(); ++i)
        in_model(i, j) = state.subspace.basis[j][block.model.rows[i]];
    const Matrix overlaps = in_model.transpose() * block.davidson->preconditioner().model_roots().vectors;
    std::erase_if(state.candidates,
                  [&](std::uint32_t candidate) { return overlaps.col(candidate).squaredNorm() > 0.6; });
  }
  // Near the limit of double precision a residual stops falling, whatever the tolerance asks.
  const bool has_gained = has_starts || plan.residual < 0.9 * block.best_residual || plan.residual > 1e-9;
  if (has_gained) block.best_residual = has_starts ? kInfinity : plan.residual;
  block.steps_without_gain = has_gained ? 0 : block.steps_without_gain + 1;
  return (multiplied != 0 || has_starts) && block.steps_without_gain < 60;
}

bool RootSearch::converge(double tolerance, const std::function<bool(double)>& monitor) {
  while (true) {
    const std::vector<double> threshold = thresholds();
    const Outlook now = outlook();
    std::optional<Plan> wanted;
    std::optional<Plan> guard;
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      Plan plan = plan_for(b, threshold[b], now, tolerance);
      if (!plan.has_work()) {
        // Rounding decides between roots that tie, and may decide otherwise next time.
        const std::vector<double>& values = state_.blocks[b].values;
        if (!values.empty() && values.front() > threshold[b] + kDegenerate)
          blocks_[b].davidson.reset(), state_.blocks[b].subspace = {};
      } else if (plan.holds_wanted_root || plan.needs_opening) {
        if (!blocks_[b].davidson) plan.wanted_residual = blocks_[b].given.guesses.empty() ? 1e300 : kInfinity;
        if (!wanted || plan.wanted_residual > wanted->wanted_residual) wanted = plan;
      } else if (!guard || (blocks_[b].davidson && !blocks_[guard->block].davidson)) {
        guard = plan;
      }
    }
    if (!wanted && !guard) return true;
    // Blocks of guards alone take turns, to save memory, and wait until the wanted roots have fallen.
    constexpr double kRoughResidual = 0.05;
    const bool is_guards_turn =
        guard && (!wanted || wanted->wanted_residual <
                                 (blocks_[guard->block].davidson ? guard->residual : kRoughResidual));
    const Plan& plan = is_guards_turn ? *guard : *wanted;
    if (state_.blocks[plan.block].steps >= settings_.most_steps || !step(plan)) return false;
    double largest = 0;
    for (const Root& root : roots()) largest = std::max(largest, root.residual);
    if (!monitor(largest)) return false;
  }
}

std::vector<Root> RootSearch::roots() const {
  const std::vector<double> threshold = thresholds();
  std::vector<Root> roots;
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    const BlockState& state = state_.blocks[b];
    for (std::size_t k = 0;
         blocks_[b].davidson && k < std::min(state.values.size(), blocks_[b].given.most_roots); ++k)
      if (state.values[k] <= threshold[b] || blocks_[b].given.family == 0)
        roots.push_back({b, int(k), state.values[k], state.residuals[k]});
  }
  std::ranges::stable_sort(roots, {}, &Root::value);
  roots.resize(std::min(roots.size(), settings_.roots));
  return roots;
}

Vector RootSearch::vector_of(const Root& root) const {
  return blocks_[root.block].davidson->ritz_vector(root.index);
}

Vector RootSearch::image_of(const Root& root) const {
  return blocks_[root.block].davidson->ritz_image(root.index);
}

}  // namespace sigmaq
