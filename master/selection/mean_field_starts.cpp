#include "master/selection/mean_field_starts.h"

#include "common/chemistry/spin.h"
#include "master/orbitals/expansion.h"

namespace sigmaq {
namespace {

constexpr double kFewestIterations = 10;

// The ionic terms that bind the spins of distant atoms are this small beside the covalent one.
constexpr double kLeastShareOfATerm = 3e-3;
constexpr std::size_t kMostTerms = 5000;

// A mean field that its orbitals suit takes a few configurations like its leading one. One that is spread
// over many determinants takes the most.
constexpr double kLeadingWeightIfCompact = 0.1;
constexpr double kConfigurationsIfCompact = 8;
constexpr std::size_t kRoomIfSpread = 8000;

// A mean field that breaks the symmetry has parts in several irreps, whose energies are all close to its own.
constexpr double kLeastShareInTheIrrep = 0.4;

StartingConfigurations configurations_of(const MeanField& field, const std::vector<double>& rotation,
                                         std::size_t group) {
  MatrixBySpin occupied = field.occupied;
  if (!rotation.empty())
    for (Matrix& orbitals : occupied) orbitals = as_columns(rotation).transpose() * orbitals;
  WaveFunction terms = expand_determinant(occupied, kMostTerms, kLeastShareOfATerm);
  ScoredList scored{std::move(terms.determinants), {}};
  for (const double coefficient : terms.states[0].coefficients)
    scored.scores.push_back(float(coefficient * coefficient));
  const auto [alpha, beta] = std::pair(scored.determinants.alpha[0], scored.determinants.beta[0]);
  const double partners = count_spin_partners(alpha, beta, (electrons_in(alpha) + electrons_in(beta)) / 2);
  const double room =
      scored.scores.front() < kLeadingWeightIfCompact ? kRoomIfSpread : kConfigurationsIfCompact * partners;
  return {group, std::move(scored), std::size_t(std::min(room, 1e18))};
}

double share_in_irreps(const MeanField& field, const Problem& whole) {
  const ScoredList terms = configurations_of(field, {}, 0).scored;
  const std::vector<int> labels = whole.labels_in_use();
  double inside = 0;
  double all = 0;
  for (std::size_t d = 0; d < terms.scores.size(); ++d) {
    const int label = whole.symmetry.label_of(terms.determinants.alpha[d]) ^
                      whole.symmetry.label_of(terms.determinants.beta[d]);
    inside += std::ranges::count(labels, label) != 0 ? terms.scores[d] : 0;
    all += terms.scores[d];
  }
  return inside / all;
}

}  // namespace

MeanFieldStarts::MeanFieldStarts(const SelectionProblem& problem, double allowance) {
  if (!problem.is_restricted() ||
      kFewestIterations * cost_of_mean_field_iteration(problem.system().integrals) > allowance)
    return;
  System system = problem.system();
  for (const Problem& group : problem.groups) {
    const bool is_new = by_group_.empty() || system.electrons != group.shape.electrons;
    system.electrons = group.shape.electrons;
    by_group_.push_back(is_new ? find_mean_fields(system, allowance) : by_group_.back());
  }
}

std::vector<StartingConfigurations> MeanFieldStarts::configurations(
    const std::vector<double>& rotation) const {
  std::vector<StartingConfigurations> starts;
  for (std::size_t group = 0; group < by_group_.size(); ++group) {
    const MeanFields& fields = by_group_[group];
    starts.push_back(configurations_of(fields.lowest.front(), rotation, group));
    if (broken_pairs(fields.lowest.front()) == 0) continue;
    for (const auto& others : {std::span(fields.lowest).subspan(1), std::span(fields.high_spin)})
      for (const MeanField& field : others) {
        starts.push_back(configurations_of(field, rotation, group));
        starts.back().room /= 4;
      }
  }
  for (const auto& [group, field] : others_) starts.push_back(configurations_of(field, rotation, group));
  return starts;
}

std::vector<Evidence> MeanFieldStarts::evidence(const SelectionProblem& problem) const {
  std::vector<Evidence> found(problem.groups.size());
  for (std::size_t group = 0; group < by_group_.size(); ++group) {
    const Problem& whole = problem.groups[group];
    const auto bound_from = [&](const std::vector<MeanField>& fields) {
      const bool bounds =
          !fields.empty() &&
          (!problem.leaves_out_irreps() || share_in_irreps(fields.front(), whole) >= kLeastShareInTheIrrep);
      return bounds ? fields.front().energy : HUGE_VAL;
    };
    const auto& [restricted, lowest, high_spin] = by_group_[group];
    // A mean field with broken pairs has parts of higher spin. If those lie higher, the lowest spin lies
    // lower.
    const bool has_higher_spin_above = !high_spin.empty() && high_spin.front().energy > lowest.front().energy;
    if (!whole.states.multiplicity || has_higher_spin_above || broken_pairs(lowest.front()) == 0)
      found[group].mean_field = bound_from(lowest);
    if (!whole.states.multiplicity) found[group].higher_spin = bound_from(high_spin);
  }
  return found;
}

double leading_weight(const MeanField& field) {
  return std::pow(expand_determinant(field.occupied, 1, 0.5).states[0].coefficients[0], 2);
}

}  // namespace sigmaq
