#include "master/orbitals/expansion.h"

#include <Eigen/LU>
#include <cmath>
#include <map>
#include <set>

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

constexpr std::size_t kMostStrings = 400;

// The coefficient of a string is the minor of the occupied orbitals in its rows.
struct Minor {
  std::vector<int> rows;  // rising
  double value;
};

// By elimination with full pivoting, which ends at or near the largest minor.
std::vector<int> pivot_rows(Matrix occupied) {
  std::vector<int> rows;
  while (std::ssize(rows) < occupied.cols()) {
    Eigen::Index row = 0;
    Eigen::Index column = 0;
    occupied.cwiseAbs().maxCoeff(&row, &column);
    occupied -= (occupied.col(column) / occupied(row, column)).eval() * occupied.row(row).eval();
    rows.push_back(int(row));
  }
  std::ranges::sort(rows);
  return rows;
}

// Best first: each minor offers those that differ from it in one row.
std::vector<Minor> largest_minors(const Matrix& occupied, double least_share) {
  if (occupied.cols() == 0) return {{{}, 1}};
  std::vector<Minor> found;
  std::multimap<double, std::vector<int>, std::greater<>> offered{{1, pivot_rows(occupied)}};
  std::set<std::vector<int>> seen{offered.begin()->second};
  while (!offered.empty() && found.size() < kMostStrings) {
    LoopCheck::run();
    const std::vector<int> rows = offered.extract(offered.begin()).mapped();
    const Eigen::PartialPivLU<Matrix> factors(occupied(rows, Eigen::indexing::all));
    found.push_back({rows, factors.determinant()});
    const Matrix sizes = (occupied * factors.inverse() * found.back().value).cwiseAbs();
    for (int place = 0; place < sizes.cols(); ++place)
      for (int row = 0; row < sizes.rows(); ++row) {
        const bool has_room = offered.size() < kMostStrings || sizes(row, place) > offered.rbegin()->first;
        if (!has_room || !(sizes(row, place) > least_share * std::abs(found.front().value))) continue;
        if (std::ranges::binary_search(rows, row)) continue;
        std::vector<int> other = rows;
        other[place] = row;
        std::ranges::sort(other);
        if (seen.insert(other).second) offered.emplace(sizes(row, place), std::move(other));
        if (offered.size() > kMostStrings) offered.erase(std::prev(offered.end()));
      }
  }
  return found;
}

}  // namespace

WaveFunction expand_determinant(const MatrixBySpin& occupied, std::size_t most, double least_share) {
  struct Term {
    double coefficient;
    std::array<const Minor*, 2> minors;
  };
  const std::vector<Minor> alphas = largest_minors(occupied[kAlpha], least_share);
  const std::vector<Minor> betas = largest_minors(occupied[kBeta], least_share);
  const double least = least_share * std::abs(alphas.front().value * betas.front().value);
  std::vector<Term> terms;
  for (const Minor& alpha : alphas)
    for (const Minor& beta : betas)
      if (std::abs(alpha.value * beta.value) >= least)
        terms.push_back({alpha.value * beta.value, {&alpha, &beta}});
  std::ranges::stable_sort(terms, std::greater(),
                           [](const Term& term) { return std::abs(term.coefficient); });
  terms.resize(std::min(terms.size(), most));

  const StringList strings(int(occupied[kAlpha].rows()), terms.size());
  WaveFunction expansion{{strings, strings}, {{}}};
  for (std::size_t d = 0; d < terms.size(); ++d) {
    for (const int p : terms[d].minors[kAlpha]->rows) toggle(expansion.determinants.alpha[d], p);
    for (const int p : terms[d].minors[kBeta]->rows) toggle(expansion.determinants.beta[d], p);
    expansion.states[0].coefficients.push_back(terms[d].coefficient);
  }
  return expansion;
}

}  // namespace sigmaq
