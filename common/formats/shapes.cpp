#include "common/formats/shapes.h"

#include "common/support/errors.h"

namespace sigmaq {
namespace {

void check_shape(const std::string& file, int orbitals, std::array<int, 2> electrons,
                 std::span<const Shape> accepted) {
  if (const auto mismatch = shape_mismatch({orbitals, electrons[kAlpha] + electrons[kBeta]}, accepted))
    throw InputError("{}: the determinants have {}", file, *mismatch);
}

// So many determinants come `before` these.
void check_strings(const std::string& file, const DeterminantList& list, std::array<int, 2> electrons,
                   std::size_t before) {
  const int orbitals = list.alpha.orbitals();
  const Word beyond = orbitals % 64 == 0 ? 0 : ~Word{0} << (orbitals % 64);
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (((list.alpha[i].back() | list.beta[i].back()) & beyond) != 0)
      throw InputError("{}: determinant {} occupies an orbital past the last, {}", file, before + i + 1,
                       orbitals);
    if (electrons_in(list.alpha[i]) != electrons[kAlpha] || electrons_in(list.beta[i]) != electrons[kBeta])
      throw InputError("{}: determinant {} has {} alpha and {} beta electrons, but the first has {} and {}",
                       file, before + i + 1, electrons_in(list.alpha[i]), electrons_in(list.beta[i]),
                       electrons[kAlpha], electrons[kBeta]);
  }
}

}  // namespace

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
  const std::array electrons{electrons_in(list.alpha[0]), electrons_in(list.beta[0])};
  check_shape(file, list.alpha.orbitals(), electrons, accepted);
  check_strings(file, list, electrons, 0);
}

void check_determinants(const std::string& file, const StatesInParts& states,
                        std::span<const Shape> accepted) {
  check_shape(file, states.orbitals, states.electrons, accepted);
  std::size_t before = 0;
  states.read({}, [&](const WaveFunction& part) {
    check_strings(file, part.determinants, states.electrons,
                  std::exchange(before, before + part.determinants.size()));
  });
}

}  // namespace sigmaq
