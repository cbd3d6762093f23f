// A symmetry operation R turns a state of one irrep into ±1 times itself. So a few large coefficients of RΨ,
// beside those of Ψ, give its character.
#include "master/orbitals/state_irreps.h"

#include <Eigen/LU>
#include <bit>
#include <cmath>
#include <numeric>

#include "common/algebra/small_matrices.h"
#include "common/chemistry/string_table.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

constexpr std::size_t kComparedCoefficients = 8;
constexpr std::size_t kTurnedDeterminants = 10000;

std::vector<std::size_t> heaviest_determinants(const std::vector<double>& coefficients) {
  std::vector<std::size_t> order(coefficients.size());
  std::iota(order.begin(), order.end(), 0);
  const auto kept = std::ptrdiff_t(std::min(order.size(), kTurnedDeterminants));
  std::ranges::partial_sort(order, order.begin() + kept, std::greater(),
                            [&](std::size_t d) { return std::abs(coefficients[d]); });
  order.resize(kept);
  return order;
}

// ⟨bra|R|string⟩ for the strings of some determinants.
Eigen::VectorXd string_overlaps(const Matrix& operation, String bra, const StringList& strings,
                                const std::vector<std::size_t>& determinants) {
  const Matrix rows = operation(orbitals_of(bra), Eigen::indexing::all);
  StringTable distinct(strings.orbitals());
  std::vector<double> minors;
  Eigen::VectorXd overlaps(determinants.size());
  for (Eigen::Index i = 0; const std::size_t d : determinants) {
    const std::uint32_t number = distinct.insert(strings[d]);
    if (number == minors.size())
      minors.push_back(Matrix(rows(Eigen::indexing::all, orbitals_of(strings[d]))).determinant());
    overlaps[i++] = minors[number];
  }
  return overlaps;
}

double character_of(const Matrix& operation, const DeterminantList& list,
                    const std::vector<double>& coefficients, const std::vector<std::size_t>& heaviest) {
  const Eigen::VectorXd x =
      Eigen::Map<const Eigen::VectorXd>(coefficients.data(), std::ssize(coefficients))(heaviest);
  Eigen::VectorXd turned(std::min(kComparedCoefficients, heaviest.size()));
  parallel_for(turned.size(), [&](std::size_t i) {
    turned[Eigen::Index(i)] =
        string_overlaps(operation, list.alpha[heaviest[i]], list.alpha, heaviest)
            .cwiseProduct(string_overlaps(operation, list.beta[heaviest[i]], list.beta, heaviest))
            .dot(x);
  });
  return turned.dot(x.head(turned.size())) / x.head(turned.size()).squaredNorm();
}

double sign_under(unsigned operation, unsigned irrep) {
  return std::popcount(operation & irrep) % 2 == 0 ? 1 : -1;
}

}  // namespace

std::vector<int> irreps_of_states(const WaveFunction& states, const std::vector<double>& rotation,
                                  const std::vector<int>& orbital_irreps) {
  const Matrix orbitals = as_columns(rotation);
  const unsigned order = std::bit_ceil(unsigned(std::ranges::max(orbital_irreps)) + 1);
  std::vector<int> irreps;
  for (const WaveFunction::State& state : states.states) {
    const std::vector<std::size_t> heaviest = heaviest_determinants(state.coefficients);
    std::vector<double> shares(order);
    for (unsigned operation = 1; operation < order; ++operation) {
      const Eigen::VectorXd signs = Eigen::VectorXd::NullaryExpr(
          orbitals.rows(), [&](Eigen::Index p) { return sign_under(operation, orbital_irreps[p]); });
      const double character = character_of(orbitals.transpose() * signs.asDiagonal() * orbitals,
                                            states.determinants, state.coefficients, heaviest);
      for (unsigned irrep = 0; irrep < order; ++irrep)
        shares[irrep] += sign_under(operation, irrep) * character;
    }
    irreps.push_back(int(std::ranges::max_element(shares) - shares.begin()));
  }
  return irreps;
}

}  // namespace sigmaq
