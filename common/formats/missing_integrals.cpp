#include "common/formats/missing_integrals.h"

#include <map>

#include "common/formats/permutation_symmetry.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

// A molecule has h(p,p) and (pp|pp) for every orbital. A model need not, so these traits tell them apart.
struct MolecularTraits {
  std::map<int, double> repulsions;  // (pp|pp)
  bool moves_electrons = false;
  bool hops_past_a_third_orbital = false;  // (pp|qr)

  explicit MolecularTraits(const ListedIntegrals& listed) {
    for (const auto [p, q, r, s, value] : listed.two_body) {
      moves_electrons |= p != q || r != s;
      hops_past_a_third_orbital |= (p == q) != (r == s) && p != r && p != s && q != r && q != s;
      if (p == q && q == r && r == s) repulsions[p] = value;
    }
  }

  bool suggest_a_molecule() const {
    return moves_electrons && std::ranges::any_of(repulsions, [&](const auto& own) {
             return differ_beyond_noise(own.second, repulsions.begin()->second);
           });
  }
};

}  // namespace

bool suggests_a_molecule(const ListedIntegrals& listed) {
  return MolecularTraits(listed).suggest_a_molecule();
}

void refuse_missing_integrals(const ListedIntegrals& listed, bool ends_with_core_energy,
                              std::size_t last_line) {
  const auto truncated = [&](std::string_view sign) {
    return InputError(
        "{}:{}: the file looks truncated: {}, and no core energy ends it (if it is whole, add the line "
        "\"0 0 0 0 0\")",
        listed.file, last_line, sign);
  };
  if (!ends_with_core_energy && listed.one_body.empty()) throw truncated("it has no one-electron integrals");
  const std::size_t indices = listed.orbitals * (listed.is_unrestricted ? 2 : 1);
  std::vector<bool> has_diagonal(indices);
  for (const OneBodyEntry& e : listed.one_body)
    if (e.p == e.q) has_diagonal[e.p] = true;
  const std::size_t first_without =
      std::find(has_diagonal.begin(), has_diagonal.end(), false) - has_diagonal.begin();
  if (ends_with_core_energy && (first_without == indices || listed.one_body.empty())) return;

  const MolecularTraits traits(listed);
  if (!traits.suggest_a_molecule()) return;
  const bool all_repel = traits.repulsions.size() == indices;
  if (first_without != indices && !ends_with_core_energy)
    throw truncated("some orbitals have no one-electron integrals");
  if (first_without != indices && all_repel && traits.hops_past_a_third_orbital)
    throw InputError(
        "{0}: the file is incomplete: it has no h({1},{1}), as when Psi4 1.3 freezes a core (if that "
        "integral "
        "is 0, list it)",
        listed.file, first_without % listed.orbitals + 1);
  const bool is_dense = listed.two_body.size() > 4 * listed.one_body.size();
  if (!ends_with_core_energy && is_dense && !all_repel)
    throw truncated("some orbitals have no two-electron integrals");
}

}  // namespace sigmaq
