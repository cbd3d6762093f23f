#include "master/solver/model_trust.h"

#include <cmath>
#include <map>
#include <numeric>

#include "common/chemistry/slater_condon.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// An orbital energy or a total that the diagonal misjudges by less than this many hartree is within the reach
// that every model is allowed anyway.
constexpr double kMisjudged = 0.05;

// Of the second-order correlation energy. A space that gives less was not chosen for this root, and may give
// another state more.
constexpr double kLeastShareGained = 0.5;

// The Coulomb repulsion of real orbitals obeys 0 < (pq|pq) <= (pp|qq) and the Schwarz inequality. Lattice,
// pairing and spin models do not, and their states may gain any amount from couplings.
bool is_coulomb_repulsion(const TwoBodyIntegrals& block, int orbitals) {
  constexpr double kRounding = 1e-5;
  Matrix roots_of_exchange(orbitals, orbitals);
  for (int p = 0; p < orbitals; ++p)
    for (int q = 0; q < orbitals; ++q) {
      const double coulomb = block(p, p, q, q);
      const double exchange = block(p, q, q, p);
      if (coulomb <= 0 || exchange < -kRounding || exchange > coulomb + kRounding) return false;
      roots_of_exchange(p, q) = std::sqrt(exchange + kRounding);
    }
  return std::ranges::all_of(block.entries(), [&](const TwoBodyEntry& entry) {
    return std::abs(entry.value) <=
           roots_of_exchange(entry.p, entry.q) * roots_of_exchange(entry.r, entry.s) + kRounding;
  });
}

// The electrons of one spin, in the field of the whole determinant.
struct Field {
  std::vector<int> filled;
  std::vector<int> empty;
  Matrix fock;
};

Field field_of(const Integrals& integrals, Spin spin, std::array<String, 2> strings) {
  const int n = integrals.orbitals;
  const TwoBodyIntegrals& same = *integrals.same_spin[spin];
  const TwoBodyIntegrals& opposite = *integrals.opposite_spin;
  const std::vector<int> others = orbitals_of(strings[1 - spin]);
  Field field{orbitals_of(strings[spin]), {}, Matrix(n, n)};
  for (int p = 0; p < n; ++p) {
    if (!occupies(strings[spin], p)) field.empty.push_back(p);
    for (int q = 0; q <= p; ++q) {
      double sum = integrals.h(spin, p, q);
      for (const int i : field.filled) sum += same(p, q, i, i) - same(p, i, i, q);
      for (const int i : others) sum += spin == kAlpha ? opposite(p, q, i, i) : opposite(i, i, p, q);
      field.fock(p, q) = field.fock(q, p) = sum;
    }
  }
  return field;
}

// Møller-Plesset's second order, with each term taken from a 2 × 2 problem so that none diverges.
double pair_correlation(const Integrals& integrals, const std::array<Field, 2>& fields) {
  double gain = 0;
  for (const auto [first, second] : {std::array{kAlpha, kAlpha}, {kAlpha, kBeta}, {kBeta, kBeta}}) {
    const bool is_same = first == second;
    const TwoBodyIntegrals& block = is_same ? *integrals.same_spin[first] : *integrals.opposite_spin;
    const Field& left = fields[first];
    const Field& right = fields[second];
    std::vector<double> gains(left.filled.size());
    parallel_for(gains.size(), [&](std::size_t hole) {
      const int i = left.filled[hole];
      double sum = 0;
      for (const int a : left.empty)
        for (const int j : right.filled)
          for (const int b : right.empty) {
            if (is_same && (j >= i || b >= a)) break;
            const double coupling = block(a, i, b, j) - (is_same ? block(a, j, b, i) : 0);
            if (coupling == 0) continue;
            const double half_gap =
                std::abs(left.fock(a, a) - left.fock(i, i) + right.fock(b, b) - right.fock(j, j)) / 2;
            sum += std::sqrt(half_gap * half_gap + coupling * coupling) - half_gap;
          }
      gains[hole] = sum;
    });
    gain = std::accumulate(gains.begin(), gains.end(), gain);
  }
  return gain;
}

struct MeanFieldOrbital {
  double energy;
  bool is_filled;
  bool is_misjudged;  // by the diagonal element of the same rank
  Eigen::VectorXd weights;
};

// Each label keeps its electrons. Adds to `relaxation` what they gain by moving into these orbitals.
std::vector<MeanFieldOrbital> mean_field_orbitals(const Field& field, const Symmetry& symmetry,
                                                  double& relaxation) {
  std::map<int, std::vector<int>> by_label;
  for (int p = 0; p < field.fock.rows(); ++p) by_label[symmetry.labels[p]].push_back(p);
  for (const int i : field.filled) relaxation += field.fock(i, i);
  std::vector<MeanFieldOrbital> orbitals;
  for (const auto& [label, members] : by_label) {
    const Eigenpairs levels = eigenpairs_of(field.fock(members, members));
    Eigen::VectorXd diagonal = field.fock.diagonal()(members);
    std::sort(diagonal.begin(), diagonal.end());
    const auto electrons = std::ranges::count(field.filled, label, [&](int i) { return symmetry.labels[i]; });
    relaxation -= levels.values.head(electrons).sum();
    for (Eigen::Index k = 0; k < diagonal.size(); ++k) {
      orbitals.push_back({levels.values[k], k<electrons, std::abs(levels.values[k] - diagonal[k])> kMisjudged,
                          Eigen::VectorXd::Zero(field.fock.rows())});
      orbitals.back().weights(members) = levels.vectors.col(k).array().square();
    }
  }
  return orbitals;
}

// The lowest mean-field excitation from or into an orbital whose energy the diagonal misjudges.
double lowest_hidden_excitation(const std::vector<MeanFieldOrbital>& orbitals,
                                const TwoBodyIntegrals& same_spin) {
  const auto n = std::ssize(orbitals);
  const Matrix coulomb =
      Matrix::NullaryExpr(n, n, [&](Eigen::Index p, Eigen::Index q) { return same_spin(p, p, q, q); });
  double lowest = HUGE_VAL;
  for (const MeanFieldOrbital& hole : orbitals) {
    if (!hole.is_filled) continue;
    const Eigen::VectorXd attraction = coulomb * hole.weights;
    for (const MeanFieldOrbital& particle : orbitals)
      if (!particle.is_filled && (hole.is_misjudged || particle.is_misjudged))
        lowest = std::min(lowest, particle.energy - hole.energy - attraction.dot(particle.weights));
  }
  return lowest;
}

struct Electron {
  double energy;
  Spin spin;
  int orbital;
};

// Two excited electrons may gain much by keeping out of each other's way, which no mean field shows. This is
// the lowest such excitation of the two highest electrons, among the few pairs of empty orbitals that are
// lowest on the diagonal, if it gains more than `usual_gain`.
double lowest_hidden_pair(const Integrals& integrals, const std::array<Field, 2>& fields, double usual_gain) {
  constexpr std::size_t kPairsTried = 20;
  std::vector<Electron> electrons;
  for (const Spin spin : {kAlpha, kBeta})
    for (const int i : fields[spin].filled) electrons.push_back({fields[spin].fock(i, i), spin, i});
  if (electrons.size() < 2) return HUGE_VAL;
  std::ranges::sort(electrons, std::greater(), &Electron::energy);
  const Electron& first = electrons[0];
  const Electron& second = electrons[1];
  const TwoBodyIntegrals& block = *integrals.same_spin[kAlpha];
  const auto coulomb = [&](int p, int q) { return block(p, p, q, q); };
  const auto excitation = [&](const Electron& electron, int to) {
    return fields[electron.spin].fock(to, to) - electron.energy - coulomb(to, first.orbital) -
           coulomb(to, second.orbital);
  };
  std::vector<std::tuple<double, int, int>> pairs;
  for (const int a : fields[first.spin].empty)
    for (const int b : fields[second.spin].empty)
      pairs.emplace_back(excitation(first, a) + excitation(second, b) + coulomb(a, b) +
                             coulomb(first.orbital, second.orbital),
                         a, b);
  std::ranges::sort(pairs);
  double lowest = HUGE_VAL;
  for (const auto& [energy, a, b] : std::span(pairs).first(std::min(kPairsTried, pairs.size()))) {
    // Brillouin-Wigner: the gain exceeds the usual one exactly if this sum does.
    double sum = 0;
    for (const auto& [other_energy, c, d] : pairs)
      if (std::minmax(c, d) != std::minmax(a, b))
        sum += std::pow(block(a, c, b, d), 2) / (std::abs(other_energy - energy) + usual_gain);
    if (sum > usual_gain) lowest = std::min(lowest, energy - sum);
  }
  return lowest;
}

}  // namespace

ModelTrust judge_models(const Integrals& integrals, const Symmetry& symmetry, String alpha, String beta) {
  if (symmetry.has_fragments || !is_coulomb_repulsion(*integrals.same_spin[kAlpha], integrals.orbitals))
    return {};
  const std::array fields{field_of(integrals, kAlpha, {alpha, beta}),
                          field_of(integrals, kBeta, {alpha, beta})};
  double relaxation = 0;
  double range = HUGE_VAL;
  for (const Spin spin : {kAlpha, kBeta})
    range = std::min(range, lowest_hidden_excitation(mean_field_orbitals(fields[spin], symmetry, relaxation),
                                                     *integrals.same_spin[spin]));
  if (relaxation > kMisjudged) return {};
  const double reference = matrix_element(integrals, alpha, beta, alpha, beta);
  const double correlation = pair_correlation(integrals, fields);
  return {.expected_value = reference - kLeastShareGained * correlation,
          .range = std::min(range, lowest_hidden_pair(integrals, fields, correlation + kMisjudged / 2))};
}

}  // namespace sigmaq
