#include "master/davidson/probe.h"

#include <cmath>
#include <random>
#include <utility>

namespace sigmaq {
namespace {

// A probe ends when its residual is this far below a random vector's part along one state. A state just under
// the level then escapes with about that probability, and a deeper one with far less, because it grows.
constexpr double kLeftInDoubt = 1e-3;
constexpr double kLeftNearModel = 0.01;

// A direction within this many hartree of the level is left to Davidson. A state that is degenerate with the
// last wanted root would make B singular, and the residual would never fall.
constexpr double kNearlyDegenerate = 1e-3;

// So is a probe whose evidence grows by less than this factor in so many steps. In any unit of energy, what
// is left of its residual is then the states nearest to the level, and all lower ones.
constexpr double kLeastGrowth = 1.5;
constexpr std::uint32_t kStepsToGrow = 20;

// The known roots are lifted to this many hartree above the level, among the states that are harmless.
constexpr double kLift = 0.3;

// Near the model, a root that lies this many hartree beyond the reach gets half the amplitude.
constexpr double kFadingWidth = 0.05;

enum ProbeVector { kResidual, kDirection, kImage };

}  // namespace

Probe::Probe(VectorSpace& vectors, const Preconditioner& preconditioner, SectorState& state)
    : vectors_(vectors), preconditioner_(preconditioner), known_(state), state_(state.probe) {}

VectorHandle Probe::take_direction() {
  correction_ = {};
  return std::exchange(state_.vectors, {})[kDirection];
}

Eigen::VectorXd random_amplitudes(const Eigen::VectorXd& values, double reach, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Eigen::VectorXd amplitudes(values.size());
  for (Eigen::Index k = 0; k < values.size(); ++k) {
    // From 1 to 2 in size, so that none is small by chance.
    const double size = 1 + std::ldexp(double(random()), -64);
    amplitudes[k] =
        (random() % 2 == 0 ? size : -size) / (1 + std::max(0.0, values[k] - reach) / kFadingWidth);
  }
  return amplitudes;
}

void Probe::begin(double reach, std::uint64_t seed) {
  const bool is_deep = state_.depth == ProbeDepth::kEveryRow;
  const Eigen::VectorXd on_roots = random_amplitudes(preconditioner_.model_roots().values, reach, seed);
  const double elsewhere = is_deep ? 1 : 1 / std::sqrt(double(vectors_.size()));
  state_.vectors = {preconditioner_.random_residual(on_roots, elsewhere, state_.level, seed)};
}

void Probe::find_correction() {
  correction_ = preconditioner_.apply(
      {{state_.vectors[kResidual]}, Matrix::Ones(1, 1), Eigen::VectorXd::Constant(1, state_.level)}, 1);
}

Eigen::VectorXd Probe::lifts() const {
  const Eigen::Map<const Eigen::ArrayXd> values(known_.values.data(), std::ssize(known_.values));
  return kLift + (state_.level - values).max(0);
}

// They carry their lifts, because the values go on falling.
void Probe::lift_roots_of(const Davidson& davidson) {
  state_.vectors = state_.vectors + davidson.scaled_roots(lifts().cwiseSqrt());
}

Block Probe::next_trial() {
  if (correction_.vectors.empty()) find_correction();
  const double length = std::sqrt(correction_.products(1, 0));
  return vectors_.combine_and_round(std::exchange(correction_.vectors, {}),
                                    Matrix::Constant(1, 1, 1 / length), 1);
}

Probe::Finding Probe::advance(Block trial, Block image, bool checks_products) {
  Block directions = std::move(trial), images = std::move(image);
  if (state_.steps != 0) {
    directions.push_back(state_.vectors[kDirection]);
    images.push_back(state_.vectors[kImage]);
  }
  const Block early_roots(state_.vectors.begin() + std::ptrdiff_t(state_.own_vectors()),
                          state_.vectors.end());

  // B and the overlap, between the new direction and the one before.
  const Block& roots = early_roots.empty() ? known_.subspace.basis : early_roots;
  const auto count = std::ssize(directions);
  const Eigen::Index known = std::ssize(roots);
  const Matrix products =
      vectors_.inner_products(directions + images + Block{state_.vectors[kResidual]} + roots, directions);
  const Matrix overlap = products.topRows(count);
  const Matrix projected = products.middleRows(count, count);
  const Matrix along_roots = products.bottomRows(known);
  if (checks_products && count == 2)
    require_symmetric(projected(0, 1) - projected(1, 0), 1 + projected.cwiseAbs().maxCoeff());
  const Matrix lifted = early_roots.empty() ? Matrix(lifts().asDiagonal() * along_roots) : along_roots;
  const Matrix curvatures = projected - state_.level * overlap + along_roots.transpose() * lifted;

  Eigen::VectorXd mix = Eigen::VectorXd::Ones(count);
  if (count == 2) mix[1] = -curvatures(0, 1) / curvatures(1, 1);
  mix /= std::sqrt(mix.dot(overlap * mix));
  const double curvature = mix.dot(curvatures * mix);
  const bool is_low = curvature < kNearlyDegenerate;
  const double stride = is_low ? 0 : products.row(2 * count).dot(mix) / curvature;

  Matrix factors = Matrix::Zero(2 * count + 1 + known, 3);
  factors.col(kResidual) << stride * state_.level * mix, -stride * mix, 1, -stride * lifted * mix;
  factors.col(kDirection).head(count) = mix;
  factors.col(kImage).segment(count, count) = mix;
  Block columns = std::move(directions) + images + Block{state_.vectors[kResidual]} + roots;
  images.clear();
  state_.vectors.clear();
  state_.vectors = vectors_.combine(std::move(columns), factors) + early_roots;
  ++state_.steps;
  if (is_low) return Finding::kLowDirection;

  // The residuals are orthogonal, so the least combination of all of them has this inverse squared length.
  find_correction();
  state_.evidence += 1 / correction_.products(0, 0);
  // A model that has misjudged one root may well have misjudged its neighbours.
  const bool is_in_doubt = state_.depth == ProbeDepth::kEveryRow || known_.has_hidden_a_root;
  const double left = is_in_doubt ? kLeftInDoubt : kLeftNearModel;
  if (state_.evidence * left * left >= 1) return Finding::kNothingLower;
  if (state_.steps % kStepsToGrow != 0) return Finding::kNoneYet;
  if (state_.evidence >= kLeastGrowth * std::exchange(state_.earlier_evidence, state_.evidence))
    return Finding::kNoneYet;
  // Those states share the direction, so each has less of it.
  state_.residuals_to_settle *= std::sqrt(std::max(1.0, 1 / state_.evidence));
  return Finding::kLowDirection;
}

}  // namespace sigmaq
