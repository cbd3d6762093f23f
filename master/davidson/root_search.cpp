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
#include "master/davidson/passes.h"

namespace sigmaq {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kDegenerate = 1e-7;
constexpr double kRoughResidual = 0.05;  // by which a root has done most of its falling
constexpr std::size_t kCheapMatrix = 30000;

std::size_t model_size(std::size_t size, std::size_t roots) {
  return std::max<std::size_t>(3 * roots + 32,
                               std::min<std::size_t>(500, std::size_t(2 * std::cbrt(double(size)))));
}

// Three vectors a root are the least: the root, its last step and its correction. More save some iterations.
std::size_t basis_limit(std::size_t roots, bool is_memory_tight, double block_size) {
  if (is_memory_tight) return 3 * roots;
  return block_size > 8e6 ? std::max<std::size_t>(6, 3 * roots) : 4 * roots + 4;
}

}  // namespace

SearchMemory search_memory(const SearchSettings& settings, std::size_t blocks, double largest_block,
                           int threads) {
  const std::size_t open = std::min(blocks, settings.roots + 1);
  const std::size_t followed = settings.roots + open + settings.roots / 2;
  const std::size_t in_one = (followed + open - 1) / open;
  const double limit =
      std::min(largest_block, double(basis_limit(in_one, settings.is_memory_tight, largest_block))) *
      double(open);
  // Restarts leave two vectors a root in full precision, and a third of the rest. Others have 8 bits.
  const double exact =
      std::min(limit, 2.0 * double(followed) + std::max(0.0, limit - 3.0 * double(followed)) / 3);
  const double per_row = 1.1 * (limit - exact) + 8 * double(followed + settings.roots + 1) + 4 * double(open);
  // Spin partners can take a model well past the size that was asked for.
  const double model = std::min(
      largest_block, 1.3 * double(model_size(std::size_t(std::min(largest_block, 1e15)), settings.roots)));
  const double longest = std::min(
      largest_block, double(basis_limit(settings.roots + 1, settings.is_memory_tight, largest_block)));
  const double small = double(blocks + open + threads) * model * model + 12 * longest * longest +
                       threads * 3 * longest * Columns::kRunSize;
  return {8 * (limit + exact) * largest_block, per_row * largest_block + 8 * small};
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
  std::size_t new_roots = 0;  // to start from the model's
  bool sends_scout = false;
  double reach = 0;  // the model's roots up to this value are rivals of the wanted ones
  bool holds_wanted_root = false;
  bool needs_opening = false;  // it has guesses to try, or was ruled out too early
  double residual = 0;         // the largest of the active roots'
  double wanted_residual = 0;  // of those that are wanted

  bool has_work() const { return !active.empty() || new_roots != 0 || sends_scout || needs_opening; }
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
  std::size_t counted_rows = 0;
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    const BlockState& state = state_.blocks[b];
    const std::size_t size = blocks_[b].given.matrix->size();
    counted_rows += blocks_[b].given.family == 0 ? size : 0;
    if (!state.values.empty()) blocks_[b].given.guesses.clear();
    if (state.subspace.basis.empty()) continue;
    if (state.subspace.basis.front().size() != size)
      throw std::runtime_error("the saved search has other blocks");
    open(b);
  }
  is_thorough_ = settings.may_fall_apart || counted_rows <= kCheapMatrix;
}

RootSearch::~RootSearch() = default;

void RootSearch::open(std::size_t block) {
  blocks_[block].davidson = std::make_unique<Davidson>(*blocks_[block].given.matrix, blocks_[block].model,
                                                       state_.blocks[block], settings_.scratch);
}

// For each block, the value that a root must not exceed to matter. It comes from upper bounds, so it only
// falls.
std::vector<double> RootSearch::thresholds() const {
  std::vector<std::vector<double>> bounds(blocks_.size());
  std::map<int, double> lowest{{0, kInfinity}};
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    bounds[b] = state_.blocks[b].values;
    while (bounds[b].size() < std::min(blocks_[b].given.most_roots, settings_.roots))
      bounds[b].push_back(blocks_[b].model_values[std::ssize(bounds[b])]);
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

Care RootSearch::present_care() const {
  Care care{is_thorough_};
  double lowest = kInfinity;
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    const BlockState& state = state_.blocks[b];
    for (Eigen::Index k = 0; k < std::min(std::ssize(state.values), blocks_[b].model_values.size()); ++k)
      care.drop = std::max(care.drop, blocks_[b].model_values[k] - state.values[k]);
    if (state.values.empty() || state.values.front() >= lowest) continue;
    lowest = state.values.front();
    care.model_weight = state.model_weights.front();
    care.reference_weight = state.reference_weight;
  }
  return care;
}

RootSearch::Plan RootSearch::plan_for(std::size_t b, double threshold, const Care& care,
                                      double tolerance) const {
  const Block& block = blocks_[b];
  const BlockState& state = state_.blocks[b];
  const std::size_t followed = state.values.size();
  const auto model_roots_to = [&](double value) {
    return std::size_t((block.model_values.array() <= value).count());
  };
  const auto wanted =
      std::size_t(std::ranges::count_if(state.values, [&](double value) { return value <= threshold; }));
  Plan plan{b, {}};
  plan.reach = threshold + care.window();
  std::size_t rivals = std::max(model_roots_to(plan.reach), wanted) - wanted;
  if (care.is_thorough && (rivals != 0 || block.given.family == 0 || settings_.may_fall_apart))
    rivals = block.given.matrix->size();
  if (settings_.follows_guesses) rivals = 0;
  bool has_news = false;
  for (std::size_t k = 0; k < followed; ++k) {
    const double value = state.values[k];
    const double residual = state.residuals[k];
    if (k < wanted) has_news |= k >= state.floors.size() || value < state.floors[k] - kDegenerate;
    if (residual <= tolerance ||
        value - care.residuals_to_settle(rivals, state.model_weights[k]) * residual > threshold)
      continue;
    plan.active.push_back(int(k));
    plan.residual = std::max(plan.residual, residual);
    if (k < wanted) plan.wanted_residual = plan.residual;
  }
  plan.new_roots =
      std::max(followed, std::min({model_roots_to(threshold), settings_.roots, block.given.most_roots})) -
      followed;
  plan.holds_wanted_root = wanted + plan.new_roots != 0;
  plan.needs_opening = !block.given.guesses.empty() || (plan.holds_wanted_root && !block.davidson);
  // A scout ends at the lowest state left, so after each find another must look for the next.
  const bool is_unexplored = state.scouts == 0 || (has_news && settings_.roots > 1);
  plan.sends_scout = is_unexplored && rivals != 0 && !block.is_exact() && followed < block.given.most_roots &&
                     plan.new_roots == 0 && plan.wanted_residual < std::max(kRoughResidual, tolerance);
  return plan;
}

Vector RootSearch::from_model(std::size_t b, const std::function<double(std::size_t)>& amplitude) const {
  const Block& block = blocks_[b];
  const Matrix& roots = block.davidson->preconditioner().model_roots().vectors;
  Eigen::VectorXd mix(roots.cols());
  for (Eigen::Index k = 0; k < mix.size(); ++k) mix[k] = amplitude(k);
  const Eigen::VectorXd in_model = roots * mix;
  Vector start(block.given.matrix->size(), 0.0);
  for (Eigen::Index i = 0; i < in_model.size(); ++i) start[block.model.rows[i]] = in_model[i];
  return start;
}

Vector RootSearch::scout_vector(const Plan& plan, const std::function<double()>& noise) const {
  const Block& block = blocks_[plan.block];
  Vector scout = from_model(plan.block, [&](std::size_t k) {
    const double beyond = std::max(0.0, block.model_values[Eigen::Index(k)] - plan.reach) / 0.05;
    return noise() / (1 + beyond);
  });
  if (!is_thorough_) return scout;
  const double on_a_row =
      Eigen::Map<Eigen::VectorXd>(scout.data(), std::ssize(scout)).norm() / std::sqrt(double(scout.size()));
  for (double& value : scout) value += on_a_row * noise();
  return scout;
}

std::vector<Vector> RootSearch::start_vectors(const Plan& plan) {
  Block& block = blocks_[plan.block];
  BlockState& state = state_.blocks[plan.block];
  std::minstd_rand random(state.steps + 1);
  const auto noise = [&] {
    return (random() / 1024 % 2 == 0 ? 1 : -1) * (1 + double(random() % 1024) / 1024);
  };
  // A little of every higher root is mixed in. If the model misjudges one of them badly, that state then
  // keeps the residual up until it has been found.
  const auto model_root = [&](std::size_t root) {
    const double blur = block.is_exact() ? 0 : 0.01;
    return from_model(plan.block, [&](std::size_t k) {
      return k == root ? 1 : k < root ? 0 : blur * noise() / std::sqrt(double(k - root));
    });
  };
  std::vector<Vector> starts = std::exchange(block.given.guesses, {});
  if (const std::size_t guesses = starts.size(); guesses != 0) {
    if (settings_.follows_guesses && !block.is_exact()) return starts;
    // A guess may be any state. It stands in only for the model's roots that it mostly contains.
    const Eigen::VectorXd lengths =
        Columns(starts).inner_products(std::ssize(starts), std::ssize(starts)).diagonal();
    const std::size_t needed =
        block.is_exact() ? settings_.roots : std::max(plan.new_roots, std::min(guesses, settings_.roots));
    for (std::size_t root = 0; root < std::min(needed, block.given.most_roots); ++root) {
      Vector start = model_root(root);
      const Eigen::ArrayXd overlaps =
          Columns(starts, std::span(&start, 1)).inner_products(Eigen::Index(guesses), 1);
      if (block.is_exact() || (overlaps.square() / lengths.array()).sum() < 0.6)
        starts.push_back(std::move(start));
    }
    return starts;
  }
  for (std::size_t k = 0; k < plan.new_roots; ++k) starts.push_back(model_root(state.values.size() + k));
  if (!plan.sends_scout) return starts;
  ++state.scouts;
  state.floors.resize(state.values.size());
  std::ranges::transform(state.values, state.residuals, state.floors.begin(), std::minus());
  starts.push_back(scout_vector(plan, noise));
  return starts;
}

bool RootSearch::step(const Plan& plan) {
  Block& block = blocks_[plan.block];
  BlockState& state = state_.blocks[plan.block];
  if (!block.davidson) {
    const bool was_ruled_out = !state.values.empty();
    state = {{}, {}, {}, {}, 0, {}, 0, state.steps};
    open(plan.block);
    if (was_ruled_out) return true;
  }
  const bool is_precise = !block.given.guesses.empty() || block.is_exact();
  Davidson::Step step{plan.active, start_vectors(plan), is_precise};
  step.basis_limit = basis_limit(state.values.size() + step.starts.size(), settings_.is_memory_tight,
                                 double(block.given.matrix->size()));
  const bool has_starts = !step.starts.empty();
  const std::size_t multiplied = block.davidson->advance(std::move(step));
  state_.products += multiplied;
  ++state_.iterations;
  ++state.steps;

  if (settings_.checks_products && multiplied != 0 &&
      block.davidson->space().asymmetry(Eigen::Index(multiplied)) > 1e-11)
    throw std::runtime_error("a node computes wrongly: its products are not those of a symmetric matrix");
  // Near the limit of double precision a residual stops falling, whatever the tolerance asks.
  const bool has_gained = has_starts || plan.residual < 0.9 * block.best_residual || plan.residual > 1e-9;
  if (has_gained) block.best_residual = has_starts ? kInfinity : plan.residual;
  block.steps_without_gain = has_gained ? 0 : block.steps_without_gain + 1;
  return (multiplied != 0 || plan.sends_scout) && block.steps_without_gain < 60;
}

bool RootSearch::converge(double tolerance, const std::function<bool(double)>& monitor) {
  while (true) {
    const std::vector<double> threshold = thresholds();
    const Care care = present_care();
    std::optional<Plan> wanted;
    std::optional<Plan> guard;
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      Plan plan = plan_for(b, threshold[b], care, tolerance);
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
