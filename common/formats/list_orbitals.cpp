#include "common/formats/list_orbitals.h"

#include <cmath>
#include <numeric>

#include "common/formats/fields.h"
#include "common/formats/trexio_input.h"
#include "common/formats/trexio_orbitals.h"
#include "common/formats/trexio_reader.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

// Two runs of one SCF calculation agree better than this.
constexpr double kVisibleChange = 1e-3;

// What a file shows of its orbitals. Any of it may be missing.
struct OrbitalTraits {
  std::size_t orbitals = 0;
  std::vector<double> one_body;
  std::vector<double> coefficients;  // one row an orbital
  std::vector<double> nuclei;
  bool is_natural = false;
};

OrbitalTraits read_orbital_traits(const TrexioFile& file) {
  OrbitalTraits traits;
  const int n = file.get(SIGMAQ_TREXIO(read_mo_num));
  if (n < 1 || n > kMostOrbitals) return traits;
  traits.orbitals = n;
  if (file.has(SIGMAQ_TREXIO(has_mo_1e_int_core_hamiltonian))) {
    traits.one_body.resize(traits.orbitals * n);
    file.call(SIGMAQ_TREXIO(read_mo_1e_int_core_hamiltonian), traits.one_body.data());
  }
  std::array<char, 256> type{};
  if (file.has(SIGMAQ_TREXIO(has_mo_type)))
    file.call(SIGMAQ_TREXIO(read_mo_type), type.data(), type.size() - 1);
  traits.is_natural = in_capitals(type.data()) == in_capitals(kNaturalType);
  return traits;
}

OrbitalTraits orbital_traits(const std::filesystem::path& path) {
  if (!is_trexio(path)) return {};
  OrbitalTraits traits = read_orbital_traits(open_trexio(path));
  TrexioBasis basis = read_trexio_coefficients(path);
  traits.coefficients = std::move(basis.reals["mo_coefficient"]);
  traits.nuclei = std::move(basis.reals["nucleus_coord"]);
  return traits;
}

bool are_comparable(const std::vector<double>& first, const std::vector<double>& second) {
  return !first.empty() && first.size() == second.size();
}

bool agree_but_for_signs(const std::vector<double>& first, const std::vector<double>& second) {
  return std::ranges::equal(first, second, [](double a, double b) {
    return std::abs(std::abs(a) - std::abs(b)) <= kVisibleChange;
  });
}

// No rotation changes the trace of a matrix, or its norm.
bool have_same_invariants(const std::vector<double>& first, const std::vector<double>& second,
                          std::size_t n) {
  const auto norm = [](const std::vector<double>& h) {
    return std::sqrt(std::inner_product(h.begin(), h.end(), h.begin(), 0.0));
  };
  double trace_change = 0;
  for (std::size_t p = 0; p < n; ++p) trace_change += first[p * n + p] - second[p * n + p];
  return std::max(std::abs(trace_change), std::abs(norm(first) - norm(second))) <= 1e-7 * norm(first);
}

}  // namespace

ListOrbitals compare_orbitals(const std::filesystem::path& list, const std::filesystem::path& input,
                              const System& system, const ActiveSpace& orbitals) {
  const OrbitalTraits listed = orbital_traits(list);
  if (!listed.one_body.empty()) {
    const bool covers_all = int(listed.orbitals) == orbitals.all_orbitals;
    const std::vector<double> own =
        (covers_all ? system : orbitals.reduce(system)).integrals.one_body[kAlpha];
    if (!are_comparable(listed.one_body, own) || agree_but_for_signs(listed.one_body, own))
      return ListOrbitals::kAlike;
    return have_same_invariants(listed.one_body, own, listed.orbitals) ? ListOrbitals::kRotated
                                                                       : ListOrbitals::kOtherHamiltonian;
  }
  if (listed.coefficients.empty()) return ListOrbitals::kAlike;
  const OrbitalTraits own = orbital_traits(input);
  if (!are_comparable(listed.coefficients, own.coefficients) ||
      agree_but_for_signs(listed.coefficients, own.coefficients))
    return ListOrbitals::kAlike;
  const auto coincide = [](double a, double b) { return std::abs(a - b) < 1e-7; };
  return std::ranges::equal(listed.nuclei, own.nuclei, coincide) ? ListOrbitals::kRotated
                                                                 : ListOrbitals::kOtherHamiltonian;
}

void require_same_orbitals(const std::filesystem::path& list, const std::filesystem::path& input,
                           const DeterminantList& determinants) {
  const OrbitalTraits listed = orbital_traits(list);
  const std::size_t n = determinants.alpha.orbitals();
  if (listed.orbitals != n) return;
  const OrbitalTraits own = orbital_traits(input);
  std::vector<Word> any(determinants.alpha.words());
  for (std::size_t w = 0; w < determinants.alpha.bits().size(); ++w)
    any[w % any.size()] |= determinants.alpha.bits()[w] | determinants.beta.bits()[w];
  const std::vector<int> used = orbitals_of(any);
  const auto require = [&](bool holds, std::string_view sign) {
    if (holds) return;
    throw InputError("{0} is over other orbitals than {1} has: {2}; {3}", list.string(), input.string(), sign,
                     listed.coefficients.empty()
                         ? "make it from a TREXIO file that has both the basis set and the integrals"
                         : "name it alone, without --wave-function");
  };
  const auto agree = [](double a, double b) { return std::abs(a - b) <= kVisibleChange; };

  const bool has_coefficients = are_comparable(listed.coefficients, own.coefficients);
  const bool has_integrals = are_comparable(listed.one_body, own.one_body);
  const std::size_t width = listed.coefficients.size() / n;
  for (const int p : used) {
    for (std::size_t i = p * width; i < (p + 1) * width && has_coefficients; ++i)
      require(agree(listed.coefficients[i], own.coefficients[i]), "their mo.coefficient differ");
    for (const int q : used)
      require(!has_integrals || agree(listed.one_body[p * n + q], own.one_body[p * n + q]),
              "their one-electron integrals differ");
  }
  require(has_coefficients || has_integrals || !listed.is_natural || own.is_natural,
          "only its mo.type is Natural");
}

}  // namespace sigmaq
