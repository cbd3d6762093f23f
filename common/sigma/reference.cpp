#include "common/sigma/reference.h"

#include "common/chemistry/slater_condon.h"

namespace sigmaq {
namespace {

// Adds the functions whose own determinant lies within two excitations of `centre`.
void add_neighbours(const Space& part, Determinant centre,
                    std::vector<std::pair<std::size_t, Determinant>>& found) {
  const String alpha = part.string(kAlpha, centre.alpha);
  const String beta = part.string(kBeta, centre.beta);
  const StringList& beta_strings = part.strings[kBeta]->list();
  for (std::uint32_t a = 0; a < part.rows(); ++a) {
    const auto betas = part.betas(a);
    const int degree = betas.empty() ? 3 : excitation_degree(alpha, part.string(kAlpha, a));
    if (degree == 2) {
      if (const auto index = part.find({a, centre.beta})) found.push_back({*index, {a, centre.beta}});
    } else if (degree < 2) {
      for (std::size_t i = 0; i < betas.size(); ++i)
        if (degree + excitation_degree(beta, beta_strings[betas[i]]) <= 2)
          found.push_back({part.row_start[a] + i, {a, betas[i]}});
    }
  }
}

}  // namespace

void for_each_coupling(const Integrals& integrals, const Space& part, std::size_t row,
                       const std::function<void(std::size_t, double)>& visit) {
  const Determinant bra = part.at(row);
  std::vector<std::pair<std::size_t, Determinant>> found;
  add_neighbours(part, bra, found);
  if (part.sector.flip != 0 && bra.alpha != bra.beta) {
    const std::size_t middle = found.size();
    add_neighbours(part, {bra.beta, bra.alpha}, found);
    std::inplace_merge(found.begin(), found.begin() + std::ptrdiff_t(middle), found.end(),
                       [](const auto& a, const auto& b) { return a.first < b.first; });
    found.erase(std::unique(found.begin(), found.end(),
                            [](const auto& a, const auto& b) { return a.first == b.first; }),
                found.end());
  }
  for (const auto& [column, ket] : found) visit(column, matrix_element(integrals, part, bra, ket));
}

double reference_product(const Integrals& integrals, const Space& part, std::size_t row,
                         std::span<const double> x) {
  double sum = 0;
  for_each_coupling(integrals, part, row,
                    [&](std::size_t column, double element) { sum += element * x[column]; });
  return sum;
}

}  // namespace sigmaq
