#include "common/chemistry/orbital_origin.h"

#include <numeric>

#include "common/algebra/small_matrices.h"

namespace sigmaq {
namespace {

// Two runs of one SCF calculation agree better than this.
constexpr double kVisibleChange = 1e-3;
// And their geometries better than this share.
constexpr double kVisibleShare = 1e-7;

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const RowMajor> as_rows(const std::vector<double>& values, std::size_t rows) {
  return {values.data(), Eigen::Index(rows), Eigen::Index(values.size() / rows)};
}

std::vector<double> flat(const RowMajor& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

bool are_comparable(const std::vector<double>& first, const std::vector<double>& second) {
  return !first.empty() && first.size() == second.size();
}

bool coincide(double first, double second) {
  return std::abs(first - second) <= kVisibleShare * std::max(1.0, std::abs(first));
}

// Whether the orbitals differ far more than the Hamiltonians do. No rotation changes the nuclei, the
// eigenvalues of h, or the norm of the two-electron integrals, while the next geometry of a curve changes
// them about as much as it changes h.
bool are_of_one_hamiltonian(const OrbitalFingerprint& first, const OrbitalFingerprint& second) {
  constexpr double kFarMore = 30;
  if (!are_comparable(first.one_body, second.one_body))
    return are_comparable(first.nuclei, second.nuclei) &&
           std::ranges::equal(first.nuclei, second.nuclei, coincide);
  const Matrix h = as_rows(first.one_body, first.orbitals);
  const Matrix other = as_rows(second.one_body, second.orbitals);
  const double change = (h.cwiseAbs() - other.cwiseAbs()).norm();
  if (change > kVisibleChange) return change > kFarMore * (eigenvalues_of(h) - eigenvalues_of(other)).norm();
  return !are_comparable(first.two_body, second.two_body) ||
         std::abs(first.two_body.back() / second.two_body.back() - 1) < kVisibleChange / kFarMore;
}

// What shows that the orbitals differ, or nothing.
std::string_view difference(const OrbitalFingerprint& first, const OrbitalFingerprint& second,
                            const std::vector<int>& orbitals, bool signs_matter) {
  const auto differ = [&](const Matrix& a, const Matrix& b) {
    return ((signs_matter ? Matrix(a - b) : Matrix(a.cwiseAbs() - b.cwiseAbs())).array().abs() >
            kVisibleChange)
        .any();
  };
  const std::size_t n = first.orbitals;
  const bool has_coefficients = are_comparable(first.coefficients, second.coefficients);
  const bool has_integrals = are_comparable(first.one_body, second.one_body);
  if (has_coefficients && differ(as_rows(first.coefficients, n)(orbitals, Eigen::indexing::all),
                                 as_rows(second.coefficients, n)(orbitals, Eigen::indexing::all)))
    return "their mo.coefficient differ";
  if (has_integrals &&
      differ(as_rows(first.one_body, n)(orbitals, orbitals), as_rows(second.one_body, n)(orbitals, orbitals)))
    return "their one-electron integrals differ";
  if (are_comparable(first.two_body, second.two_body) &&
      differ(as_rows(first.two_body, n + 1)(orbitals, Eigen::indexing::all),
             as_rows(second.two_body, n + 1)(orbitals, Eigen::indexing::all)))
    return "their two-electron integrals differ";
  if (signs_matter && are_comparable(first.signed_two_body, second.signed_two_body) &&
      differ(as_rows(first.signed_two_body, n)(orbitals, Eigen::indexing::all),
             as_rows(second.signed_two_body, n)(orbitals, Eigen::indexing::all)))
    return "their signs differ";
  if (are_comparable(first.nuclei, second.nuclei) &&
      !std::ranges::equal(first.nuclei, second.nuclei, coincide))
    return "their nuclei differ";
  if (has_coefficients || has_integrals) return {};
  if (first.is_natural && !second.is_natural) return "only its mo.type is Natural";
  if (std::abs(first.core - second.core) > kVisibleChange / 10) return "their nuclear repulsions differ";
  return {};
}

}  // namespace

OrbitalFingerprint OrbitalOrigin::fingerprint() const {
  if (rotation.empty()) return input;
  OrbitalFingerprint rotated = input;
  const std::size_t n = input.orbitals;
  const auto u = as_rows(rotation, n);
  if (!input.one_body.empty()) rotated.one_body = flat(u.transpose() * as_rows(input.one_body, n) * u);
  if (!input.coefficients.empty())
    rotated.coefficients = flat(u.transpose() * as_rows(input.coefficients, n));
  rotated.two_body.clear();
  rotated.signed_two_body.clear();
  rotated.is_natural = true;
  return rotated;
}

OrbitalFingerprint fingerprint_of(const Integrals& integrals) {
  const std::size_t n = integrals.orbitals;
  std::vector<double> weights(n);  // any that differ from each other
  for (std::size_t p = 0; p < n; ++p) weights[p] = std::cos(double(p + 1));
  std::vector<double> sums(n + 1);
  std::vector<double> signed_sums(n);
  const TwoBodyIntegrals& block = *integrals.same_spin[kAlpha];
  const Permutations permutations = block.permutations();
  for (const auto [p, q, r, s, value] : block.entries()) {
    const bool are_pairs_equal = std::minmax(p, q) == std::minmax(r, s);
    const int within_pairs = permutations.within_pairs && p != q && r != s ? 4 : (p != q || r != s ? 2 : 1);
    const double squares = value * value * within_pairs * (are_pairs_equal ? 1 : 2);
    for (const int orbital : {p, q, r, s})
      sums[orbital] += squares * (weights[p] + weights[q]) * (weights[r] + weights[s]);
    sums[n] += squares;
    for (const int orbital : {p, q, r, s})
      signed_sums[orbital] += value * weights[p] * weights[q] * weights[r] * weights[s];
  }
  // In proportion, so that one tolerance suits any number of orbitals.
  for (std::size_t p = 0; p < n && sums[n] > 0; ++p) sums[p] /= sums[n];
  return {.orbitals = std::uint32_t(n),
          .core = integrals.core,
          .one_body = integrals.one_body[kAlpha],
          .two_body = sums,
          .signed_two_body = signed_sums};
}

bool OrbitalOrigin::is_consistent(int orbitals) const {
  const std::size_t n = input.orbitals;
  if (n == 0) return rotation.empty();
  const auto fits = [](const std::vector<double>& values, std::size_t size) {
    return values.empty() || values.size() == size;
  };
  return int(n) == orbitals && fits(input.one_body, n * n) && fits(input.two_body, n + 1) &&
         fits(input.signed_two_body, n) && fits(rotation, n * n) && input.coefficients.size() % n == 0 &&
         (rotation.empty() || as_rows(rotation, n).isUnitary(1e-8));
}

bool check_orbitals(const NamedList& list, ListUse use, const OrbitalFingerprint& input,
                    std::string_view input_name, const Monitor& monitor) {
  const OrbitalOrigin& origin = list.origin;
  if (origin.input.orbitals == 0 || origin.input.orbitals != input.orbitals) return false;
  std::vector<int> all(input.orbitals);
  std::iota(all.begin(), all.end(), 0);
  const bool is_rotated = !origin.rotation.empty();
  const bool can_rotate = is_rotated && difference(origin.input, input, all, true).empty();
  const bool chooses_space = use == ListUse::kSpace || use == ListUse::kStart;
  if (can_rotate && (chooses_space || use == ListUse::kExpansion)) return true;
  const OrbitalFingerprint own = origin.fingerprint();
  const std::string_view sign =
      difference(own, input, list.occupied.empty() ? all : list.occupied, use == ListUse::kExpansion);
  if (sign.empty()) return false;

  const Notice cause("{} is over other orbitals than {} has ({})", list.name, input_name,
                     can_rotate ? "they are a rotation of its orbitals" : sign);
  if (use == ListUse::kExpansion)
    throw InputError("{}: use it with the orbitals that it was made from", cause);
  // At the next geometry of a curve the orbitals may well correspond. Other orbitals of one Hamiltonian do
  // not.
  if (chooses_space &&
      ((own.is_natural && !input.is_natural) || is_rotated || are_of_one_hamiltonian(own, input)))
    throw InputError(
        "{}, so its determinants would mean other states: use the input that it was made from{}", cause,
        own.is_natural ? Notice(", or select it again with {}", Setting{"keep_orbitals"}) : Notice());
  if (use == ListUse::kFollowedGuess && can_rotate) throw InputError("{}, so it cannot be followed", cause);
  if (use != ListUse::kFollowedGuess)
    monitor.note({"note: {}, so {}", cause,
                  chooses_space ? "its determinants are taken by the numbers of their orbitals"
                                : "it may be a poor guess"});
  return false;
}

std::vector<double> followed_by(const std::vector<double>& first, const std::vector<double>& second) {
  if (first.empty() || second.empty()) return first.empty() ? second : first;
  const auto n = std::size_t(std::lround(std::sqrt(first.size())));
  return flat(as_rows(first, n) * as_rows(second, n));
}

}  // namespace sigmaq
