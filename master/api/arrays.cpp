#include "common/formats/permutation_symmetry.h"
#include "common/formats/point_group.h"
#include "common/support/errors.h"
#include "master/api/hamiltonian.h"

namespace sigmaq::api {
namespace {

std::size_t triangle(std::size_t i, std::size_t j) {
  return i > j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
}

// One block of two-electron integrals, in whichever layout its size implies.
class TwoBodyArray {
 public:
  TwoBodyArray(std::span<const double> values, std::size_t orbitals)
      : values_(values), n_(orbitals), pairs_(triangle(orbitals, 0)) {
    if (!has_four_indices() && values.size() != pairs_ * pairs_ && values.size() != triangle(pairs_, 0))
      throw InputError("two_body has {} numbers, but {} orbitals need {}, or {} or {} if it is packed",
                       values.size(), n_, n_ * n_ * n_ * n_, pairs_ * pairs_, triangle(pairs_, 0));
  }

  double operator()(int p, int q, int r, int s) const {
    if (has_four_indices()) return values_[((p * n_ + q) * n_ + r) * n_ + s];
    const std::size_t left = triangle(p, q);
    const std::size_t right = triangle(r, s);
    return values_[values_.size() == pairs_ * pairs_ ? left * pairs_ + right : triangle(left, right)];
  }

 private:
  bool has_four_indices() const { return values_.size() == n_ * n_ * n_ * n_; }

  std::span<const double> values_;
  std::size_t n_;
  std::size_t pairs_;
};

// Lists (pq|rs) once for all the permutations that must equal it.
void list_class(const TwoBodyArray& array, std::array<int, 4> indices, int betas, bool four_fold,
                ListedIntegrals& listed) {
  const auto [p, q, r, s] = indices;
  const double value = array(p, q, r, s);
  const auto require_equal = [&](int i, int j, int k, int l, const char* cause) {
    if (differ_beyond_noise(value, array(i, j, k, l)))
      throw InputError("two_body[{},{},{},{}] is {} but two_body[{},{},{},{}] is {}: {}", indices[0],
                       indices[1], indices[2], indices[3], value, i, j, k, l, array(i, j, k, l), cause);
  };
  const auto require_class = [&](int i, int j, int k, int l) {
    require_equal(j, i, l, k, "the Hamiltonian is non-Hermitian");
    if (betas == 1) return;
    require_equal(k, l, i, j, "the Hamiltonian is not symmetric in its electrons");
    require_equal(l, k, j, i, "the Hamiltonian is non-Hermitian");
  };
  if (!four_fold) {
    require_equal(q, p, r, s, "give (pq|rs) in chemists' order or, for complex orbitals, set four_fold");
    require_class(q, p, r, s);
  }
  require_class(p, q, r, s);
  const int left = betas == 2 ? listed.orbitals : 0;
  const int right = betas == 0 ? 0 : listed.orbitals;
  if (value != 0)
    listed.two_body.push_back({std::uint16_t(p + left), std::uint16_t(q + left), std::uint16_t(r + right),
                               std::uint16_t(s + right), value});
}

void list_two_body(const Arrays& arrays, int betas, ListedIntegrals& listed) {
  const int n = arrays.orbitals;
  const TwoBodyArray array(arrays.two_body[betas % arrays.two_body.size()], n);
  for (int p = 0; p < n; ++p)
    for (int q = 0; q <= p; ++q)
      for (int r = 0; r < n; ++r)
        for (int s = 0; s <= r && (betas == 1 || triangle(r, s) <= triangle(p, q)); ++s) {
          list_class(array, {p, q, r, s}, betas, arrays.four_fold, listed);
          if (arrays.four_fold && p != q && r != s) list_class(array, {q, p, r, s}, betas, true, listed);
        }
}

void list_one_body(const Arrays& arrays, int spin, ListedIntegrals& listed) {
  const int n = arrays.orbitals;
  const std::span<const double> h = arrays.one_body[spin % arrays.one_body.size()];
  if (std::ssize(h) != n * n)
    throw InputError("one_body has {} numbers, but {} orbitals need {}", h.size(), n, n * n);
  for (int p = 0; p < n; ++p)
    for (int q = 0; q <= p; ++q) {
      const double lower = h[p * n + q];
      const double upper = h[q * n + p];
      if (differ_beyond_noise(lower, upper))
        throw InputError(
            "one_body[{0},{1}] is {2} but one_body[{1},{0}] is {3}: the Hamiltonian is non-Hermitian", p, q,
            lower, upper);
      listed.one_body.push_back({p + spin * n, q + spin * n, (lower + upper) / 2});
    }
}

void check_counts(const Arrays& arrays) {
  const int n = arrays.orbitals;
  if (n < 1 || n > kMostOrbitals)
    throw InputError("there are {} orbitals, but there must be from 1 to {}", n, kMostOrbitals);
  for (const int electrons : arrays.electrons)
    if (electrons < 0 || electrons > n)
      throw InputError("{} electrons of one spin do not fit in {} orbitals", electrons, n);
  if (arrays.one_body.size() != 1 && arrays.one_body.size() != 2)
    throw InputError("one_body has {} matrices, but must have one, or one a spin", arrays.one_body.size());
  if (arrays.two_body.size() != 1 && arrays.two_body.size() != 3)
    throw InputError("two_body has {} blocks, but must have one, or three by spin", arrays.two_body.size());
  const auto is_finite = [](std::span<const double> values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  if (!std::isfinite(arrays.core_energy) || !std::ranges::all_of(arrays.one_body, is_finite) ||
      !std::ranges::all_of(arrays.two_body, is_finite))
    throw InputError("the integrals hold a NaN or an infinity");
}

std::vector<int> imposed_labels(const Arrays& arrays, ListedIntegrals& listed) {
  if (arrays.orbital_irreps.empty()) return std::vector<int>(arrays.orbitals);
  if (std::ssize(arrays.orbital_irreps) != arrays.orbitals)
    throw InputError("there are {} orbital irreps for {} orbitals", arrays.orbital_irreps.size(),
                     arrays.orbitals);
  IrrepLabels given;
  for (const int irrep : arrays.orbital_irreps) {
    if (irrep < 1 || irrep > 8) throw InputError("an orbital's irrep is {}, but must be from 1 to 8", irrep);
    given.labels.push_back(irrep - 1);
  }
  // What breaks the symmetry moves an energy only by about its square. PySCF takes orbitals for pure while
  // they hold up to 3e-4 of another irrep.
  constexpr double kLargestBreach = 1e-3;
  if (!impose_point_group({given}, kLargestBreach, listed))
    throw InputError("the orbital irreps are wrong: integrals that they forbid exceed {}", kLargestBreach);
  return given.labels;
}

}  // namespace

Input input_from(const Arrays& arrays) {
  check_counts(arrays);
  ListedIntegrals listed;
  listed.file = "the integrals";
  listed.orbitals = arrays.orbitals;
  listed.is_unrestricted = arrays.one_body.size() > 1 || arrays.two_body.size() > 1;
  listed.core = arrays.core_energy;
  // Ordered pairs say eight-fold too, and spare a restricted block its survey.
  if (listed.is_unrestricted) listed.listing = Listing::kEightFold;
  if (arrays.four_fold) listed.listing = Listing::kFourFold;
  for (int spin = 0; spin < (listed.is_unrestricted ? 2 : 1); ++spin) list_one_body(arrays, spin, listed);
  for (int betas = 0; betas < (listed.is_unrestricted ? 3 : 1); ++betas) list_two_body(arrays, betas, listed);
  Input input;
  input.system.electrons = arrays.electrons;
  input.system.orbital_irreps = imposed_labels(arrays, listed);
  input.system.integrals = assemble_integrals(listed, input.notes);
  return input;
}

}  // namespace sigmaq::api
