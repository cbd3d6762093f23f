#include "common/formats/active_block.h"

#include <algorithm>

#include "common/formats/missing_integrals.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

struct Coverage {
  bool has_one_body = false;
  bool has_two_body = false;
  bool repels_itself = false;

  bool is_bare() const { return !has_one_body && !has_two_body; }
};

std::vector<Coverage> coverage_of(const ListedIntegrals& listed) {
  std::vector<Coverage> coverage(listed.orbitals);
  for (const OneBodyEntry& entry : listed.one_body) coverage[entry.p].has_one_body = true;
  for (const auto [p, q, r, s, value] : listed.two_body) {
    if (value == 0) continue;
    for (const int orbital : {p, q, r, s}) coverage[orbital].has_two_body = true;
    coverage[p].repels_itself |= p == q && q == r && r == s;
  }
  return coverage;
}

// Every orbital of a molecule has an energy and repels itself. A site of a model may do neither.
std::vector<int> orbitals_without_integrals(const ListedIntegrals& listed, const OrbitalContext& context,
                                            const std::vector<Coverage>& coverage) {
  const bool resembles_molecule =
      std::ranges::any_of(coverage, &Coverage::is_bare) && suggests_a_molecule(listed);
  std::vector<int> orbitals;
  for (int p = 0; p < listed.orbitals; ++p) {
    const std::string& kind = context.classes[p];
    const bool is_lacking =
        context.is_molecule ? !coverage[p].has_one_body || !coverage[p].repels_itself
                            : coverage[p].is_bare() && (kind.empty() ? resembles_molecule : kind != "ACTIVE");
    if (is_lacking && kind != "DELETED") orbitals.push_back(p);
  }
  return orbitals;
}

// 0 or 2, if the file shows that the orbital is outside the active space.
std::optional<int> fixed_occupation(int p, const std::string& kind, const DeterminantList& list) {
  if (kind == "CORE" || kind == "INACTIVE") return 2;
  if (kind == "VIRTUAL") return 0;
  if (!kind.empty() || list.size() == 0 || occupies(list.alpha[0], p) != occupies(list.beta[0], p))
    return std::nullopt;
  return occupies(list.alpha[0], p) ? 2 : 0;
}

void add_once(std::vector<int>& orbitals, int p) {
  const auto place = std::ranges::lower_bound(orbitals, p);
  if (place == orbitals.end() || *place != p) orbitals.insert(place, p);
}

}  // namespace

void classify_orbitals(const ListedIntegrals& listed, const OrbitalContext& context, Input& input) {
  for (int p = 0; p < listed.orbitals; ++p) {
    if (context.classes[p] == "CORE") input.core_orbitals.push_back(p);
    if (context.classes[p] == "DELETED") input.deleted_orbitals.push_back(p);
  }
  const std::vector<Coverage> coverage = coverage_of(listed);
  const std::vector<int> lacking = orbitals_without_integrals(listed, context, coverage);
  if (lacking.empty()) return;
  const std::string finding = fmt::format("the integrals cover only {} of the {} orbitals",
                                          listed.orbitals - lacking.size(), listed.orbitals);
  int filled = 0;
  for (const int p : lacking) {
    const std::optional<int> electrons =
        fixed_occupation(p, context.classes[p], input.wave_function.determinants);
    if (!electrons)
      throw InputError(
          "{}: {}, and neither mo.class nor the determinants put orbital {} outside the active space",
          listed.file, finding, p + 1);
    // Where a filled orbital has h, that of the active ones cannot be taken to include its field.
    if (coverage[p].has_two_body || (electrons == 2 && coverage[p].has_one_body))
      throw InputError(
          "{}: {}, and orbital {} has only a part of its own: write the integrals of all orbitals",
          listed.file, finding, p + 1);
    add_once(electrons == 2 ? input.core_orbitals : input.deleted_orbitals, p);
    filled += *electrons / 2;
  }
  // Even H2, pulled apart, gets more than this from its filled orbital.
  constexpr double kLeastBinding = 0.5;
  if (filled != 0 && !(context.least_repulsion && listed.core < *context.least_repulsion - kLeastBinding))
    throw InputError(
        "{}: {}, the active block, and the core energy of the {} filled ones is missing: write the integrals "
        "of all orbitals, or put the whole core energy in nucleus.repulsion",
        listed.file, finding, filled);
  input.notes.push_back(finding + ", so those are the active ones" +
                        (filled != 0 ? ", and nucleus.repulsion is taken to include the filled ones" : ""));
}

}  // namespace sigmaq
