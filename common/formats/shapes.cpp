#include "common/formats/shapes.h"

#include "common/support/errors.h"

namespace sigmaq {

std::optional<std::string> shape_mismatch(Shape found, std::span<const Shape> accepted) {
  std::string expected;
  for (const Shape shape : accepted) {
    if (shape.orbitals == found.orbitals && shape.electrons == found.electrons) return std::nullopt;
    const std::string words = fmt::format("{} in {}", shape.electrons, shape.orbitals);
    if (words != expected) expected += (expected.empty() ? "" : ", or ") + words;
  }
  return fmt::format("{} electrons in {} orbitals, but the integrals call for {}", found.electrons,
                     found.orbitals, expected);
}

std::vector<int> orbital_counts(std::span<const Shape> shapes) {
  std::vector<int> counts;
  for (const Shape shape : shapes) counts.push_back(shape.orbitals);
  return counts;
}

void check_determinants(const std::string& file, const DeterminantList& list,
                        std::span<const Shape> accepted) {
  if (list.size() == 0) throw InputError("{}: there are no determinants in the file", file);
  const int orbitals = list.alpha.orbitals();
  const int alphas = electrons_in(list.alpha[0]);
  const int betas = electrons_in(list.beta[0]);
  if (const auto mismatch = shape_mismatch({orbitals, alphas + betas}, accepted))
    throw InputError("{}: the determinants have {}", file, *mismatch);
  const Word beyond = orbitals % 64 == 0 ? 0 : ~Word{0} << (orbitals % 64);
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (((list.alpha[i].back() | list.beta[i].back()) & beyond) != 0)
      throw InputError("{}: determinant {} occupies an orbital past the last, {}", file, i + 1, orbitals);
    if (electrons_in(list.alpha[i]) != alphas || electrons_in(list.beta[i]) != betas)
      throw InputError("{}: determinant {} has {} alpha and {} beta electrons, but the first has {} and {}",
                       file, i + 1, electrons_in(list.alpha[i]), electrons_in(list.beta[i]), alphas, betas);
  }
}

}  // namespace sigmaq
