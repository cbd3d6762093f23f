#include "master/solver/sector_model.h"

#include <set>

#include "common/chemistry/spin.h"
#include "common/support/parallel.h"

namespace sigmaq {

Model model_of(const Integrals& integrals, const Space& part, const Rankings& ranked, std::size_t rows) {
  std::set<std::size_t> chosen;
  const int alpha_electrons = part.electrons(kAlpha);
  std::array<std::size_t, 2> next{};
  std::array<std::size_t, 2> taken{};
  while (chosen.size() < std::min(rows, part.size())) {
    const int turn = next[1] < ranked[1].size() && taken[1] <= taken[0] ? 1 : 0;
    const std::size_t function = ranked[turn].at(next[turn]++).function;
    const std::size_t before = chosen.size();
    // Exchange decides the order of spin states, so a determinant brings its spin partners.
    const Determinant determinant = part.at(function);
    const String alpha = part.string(kAlpha, determinant.alpha);
    const String beta = part.string(kBeta, determinant.beta);
    if (chosen.insert(function).second &&
        count_spin_partners(alpha, beta, alpha_electrons) <= 0.6 * double(rows))
      for_each_spin_partner(alpha, beta, alpha_electrons, [&](String a, String b) {
        if (const auto partner = part.find(a, b)) chosen.insert(*partner);
      });
    taken[turn] += chosen.size() - before;
  }
  const Eigen::Index size = std::ssize(chosen);
  Model model{{chosen.begin(), chosen.end()}, Matrix(size, size)};
  std::vector<Determinant> determinants;
  for (const std::size_t function : model.rows) determinants.push_back(part.at(function));
  parallel_runs(size, 16, [&](Eigen::Index first, Eigen::Index last) {
    for (Eigen::Index i = first; i < last; ++i)
      for (Eigen::Index j = 0; j <= i; ++j)
        model.matrix(i, j) = model.matrix(j, i) =
            matrix_element(integrals, part, determinants[i], determinants[j]);
  });
  return model;
}

}  // namespace sigmaq
