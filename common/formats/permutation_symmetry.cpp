#include "common/formats/permutation_symmetry.h"

#include <numeric>
#include <optional>

#include "common/support/errors.h"

namespace sigmaq {
namespace {

// Equal for the eight permutations of an entry.
std::uint64_t class_of(const TwoBodyEntry& e) {
  const auto pair = [](std::uint64_t i, std::uint64_t j) { return std::max(i, j) << 16 | std::min(i, j); };
  const std::uint64_t left = pair(e.p, e.q);
  const std::uint64_t right = pair(e.r, e.s);
  return std::max(left, right) << 32 | std::min(left, right);
}

// A class has two sides, (pq|rs) and (qp|rs), unless one of its pairs is diagonal.
bool has_partner(const TwoBodyEntry& e) { return e.p != e.q && e.r != e.s; }
int side_of(const TwoBodyEntry& e) { return has_partner(e) && (e.p < e.q) != (e.r < e.s) ? 1 : 0; }

bool has_indices(const TwoBodyEntry& e, int p, int q, int r, int s) {
  return e.p == p && e.q == q && e.r == r && e.s == s;
}
bool are_conjugate(const TwoBodyEntry& a, const TwoBodyEntry& b) {
  return has_indices(a, b.q, b.p, b.s, b.r) || has_indices(a, b.s, b.r, b.q, b.p);
}

std::string shown(const TwoBodyEntry& e, int orbitals) {
  return fmt::format("({} {}|{} {})", e.p % orbitals + 1, e.q % orbitals + 1, e.r % orbitals + 1,
                     e.s % orbitals + 1);
}

// Complex orbitals carry a momentum, and (pq|rs) vanishes unless q→p adds what r→s does. This joins the
// moves that must add the same. The partner of an integral can vanish by symmetry only if q→p and p→q stay
// apart.
class Transfers {
 public:
  explicit Transfers(int indices) : indices_(indices), parent_(std::size_t(indices) * indices) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  // Returns whether that was known already.
  bool equate(int p, int q, int r, int s) {
    const bool known = root(p, q) == root(s, r);
    parent_[root(p, q)] = root(s, r);
    parent_[root(q, p)] = root(r, s);
    return known;
  }

  bool has_direction(int p, int q) { return root(p, q) != root(q, p); }

 private:
  int root(int p, int q) {
    int node = p == q ? 0 : p * indices_ + q;
    while (parent_[node] != node) node = parent_[node] = parent_[parent_[node]];
    return node;
  }

  int indices_;
  std::vector<int> parent_;
};

struct Survey {
  std::optional<std::pair<TwoBodyEntry, TwoBodyEntry>> unequal_partners;
  bool lists_partners = false;
  std::vector<TwoBodyEntry> lone;  // integrals whose partner is not listed
  bool spells_out_all = true;      // whatever the four-fold symmetry implies is listed too
  std::size_t reassigned = 0;
};

// Keeps the last value given for each spelling of one class.
void gather_spellings(std::span<const TwoBodyEntry> lines, std::vector<TwoBodyEntry>& spellings,
                      Survey& survey) {
  spellings.clear();
  for (const TwoBodyEntry& line : lines) {
    const auto earlier = std::ranges::find_if(
        spellings, [&](const TwoBodyEntry& e) { return has_indices(e, line.p, line.q, line.r, line.s); });
    if (earlier == spellings.end()) {
      spellings.push_back(line);
    } else {
      survey.reassigned += differ_beyond_noise(earlier->value, line.value) ? 1 : 0;
      earlier->value = line.value;
    }
  }
}

void survey_class(const ListedIntegrals& listed, std::span<const TwoBodyEntry> spellings, Survey& survey) {
  const TwoBodyEntry& first = spellings[0];
  bool has_both_sides = false;
  bool has_conjugate = false;
  for (const TwoBodyEntry& a : spellings) {
    const auto lists = [&](int p, int q, int r, int s) {
      return std::ranges::any_of(spellings,
                                 [&](const TwoBodyEntry& e) { return has_indices(e, p, q, r, s); });
    };
    const bool mixes_spins = a.p / listed.orbitals != a.r / listed.orbitals;
    if (std::abs(a.value) > kIntegralNoise)
      survey.spells_out_all &= lists(a.q, a.p, a.s, a.r) && (mixes_spins || lists(a.r, a.s, a.p, a.q));
    for (const TwoBodyEntry& b : spellings) {
      has_both_sides |= side_of(a) != side_of(b);
      has_conjugate |= are_conjugate(a, b);
      if (!differ_beyond_noise(a.value, b.value)) continue;
      if (side_of(a) == side_of(b))
        throw InputError("{}: the Hamiltonian is {}: {} is {} but {} is {}", listed.file,
                         are_conjugate(a, b) ? "non-Hermitian" : "not symmetric in its electrons",
                         shown(a, listed.orbitals), a.value, shown(b, listed.orbitals), b.value);
      survey.unequal_partners = {a, b};
    }
  }
  if (std::abs(first.value) <= kIntegralNoise) return;
  if (listed.listing == Listing::kComplete && !has_conjugate)
    throw InputError("{}: the Hamiltonian is non-Hermitian: IGENERAL is set, and {} has no conjugate",
                     listed.file, shown(first, listed.orbitals));
  survey.lists_partners |= has_both_sides;
  if (has_both_sides || !has_partner(first)) return;
  survey.lone.push_back(first);
}

Survey survey_of(const ListedIntegrals& listed) {
  std::vector<TwoBodyEntry> sorted = listed.two_body;
  std::ranges::stable_sort(sorted, {}, [](const TwoBodyEntry& e) { return class_of(e); });
  Survey survey;
  std::vector<TwoBodyEntry> spellings;
  for (auto begin = sorted.begin(); begin != sorted.end();) {
    const auto end = std::find_if(begin, sorted.end(),
                                  [&](const TwoBodyEntry& e) { return class_of(e) != class_of(*begin); });
    gather_spellings({begin, end}, spellings, survey);
    survey_class(listed, spellings, survey);
    begin = end;
  }
  return survey;
}

// All listed partners are equal, and some are missing. Is that to save lines, or because they are zero?
std::optional<bool> missing_partners_are_implied(const ListedIntegrals& listed, const Survey& survey) {
  Transfers transfers(listed.orbitals * (listed.is_unrestricted ? 2 : 1));
  for (const auto [p, q, value] : listed.one_body)
    if (std::abs(value) > kIntegralNoise) transfers.equate(p, q, 0, 0);
  std::size_t confirmations = 0;
  for (const TwoBodyEntry& e : survey.lone) confirmations += transfers.equate(e.p, e.q, e.r, e.s) ? 1 : 0;
  for (const auto [p, q, r, s, value] : listed.two_body)
    if (std::abs(value) > kIntegralNoise) transfers.equate(p, q, r, s);
  const bool conserves_momentum = std::ranges::all_of(
      survey.lone, [&](const TwoBodyEntry& e) { return transfers.has_direction(e.p, e.q); });

  // Complex orbitals give exchange integrals (pq|qp) and others. Models such as Kanamori's have one kind
  // only.
  const auto exchanges =
      std::ranges::count_if(survey.lone, [](const TwoBodyEntry& e) { return e.p == e.s && e.q == e.r; });
  const bool has_both_kinds = exchanges != 0 && exchanges != std::ssize(survey.lone);

  if (conserves_momentum && listed.orbitals_may_be_complex) return false;
  if (survey.spells_out_all)
    return survey.lists_partners || (conserves_momentum && has_both_kinds) ? std::optional(false)
                                                                           : std::nullopt;
  if (!conserves_momentum || (!survey.lists_partners && !has_both_kinds)) return true;
  // Each confirmation halves the chance that a writer of real orbitals chose these spellings at random.
  constexpr std::size_t kBeyondChance = 20;
  return confirmations >= kBeyondChance ? std::optional(false) : std::nullopt;
}

}  // namespace

bool is_eight_fold(const ListedIntegrals& listed, std::size_t& reassigned) {
  const Survey survey = survey_of(listed);
  reassigned += survey.reassigned;
  if (survey.unequal_partners) {
    const auto [a, b] = *survey.unequal_partners;
    if (listed.listing == Listing::kEightFold)
      throw InputError("{}: PERMSYM is 8, yet {} is {} and {} is {}", listed.file, shown(a, listed.orbitals),
                       a.value, shown(b, listed.orbitals), b.value);
    return false;
  }
  if (survey.lone.empty()) return true;
  if (listed.listing != Listing::kUnstated) return listed.listing == Listing::kEightFold;
  if (const std::optional<bool> implied = missing_partners_are_implied(listed, survey)) return *implied;
  TwoBodyEntry partner = survey.lone[0];
  std::swap(partner.p, partner.q);
  throw InputError(
      "{}: cannot tell whether the unlisted {} equals {} or is zero: add PERMSYM=8 (equal) or PERMSYM=4 "
      "(zero) "
      "to the header",
      listed.file, shown(partner, listed.orbitals), shown(survey.lone[0], listed.orbitals));
}

}  // namespace sigmaq
