#include "common/formats/listed_integrals.h"

#include <algorithm>
#include <cmath>

#include "common/formats/permutation_symmetry.h"
#include "common/support/errors.h"
#include "common/support/resources.h"

namespace sigmaq {
namespace {

std::vector<double> one_body_matrix(const ListedIntegrals& listed, Spin spin, std::size_t& reassigned) {
  const int n = listed.orbitals;
  std::vector<double> h(std::size_t(n) * n);
  std::vector<bool> is_listed(h.size());
  for (const OneBodyEntry& entry : listed.one_body) {
    if (entry.p / n != spin) continue;
    const int place = entry.p % n * n + entry.q % n;
    if (is_listed[place] && differ_beyond_noise(h[place], entry.value)) ++reassigned;
    is_listed[place] = true;
    h[place] = entry.value;
  }
  for (int p = 0; p < n; ++p) {
    for (int q = 0; q < p; ++q) {
      double& lower = h[p * n + q];
      double& upper = h[q * n + p];
      const bool has_both = listed.one_body_is_complete || (is_listed[p * n + q] && is_listed[q * n + p]);
      if (has_both && differ_beyond_noise(lower, upper))
        throw InputError("{}: the Hamiltonian is non-Hermitian: h({},{}) is {} but h({},{}) is {}",
                         listed.file, p + 1, q + 1, lower, q + 1, p + 1, upper);
      lower = upper = (lower + upper) / (has_both ? 2 : 1);
    }
  }
  return h;
}

// Most writers order the two orbitals of every pair alike. That leaves them no way to give (pq|rs) and
// (qp|rs) different values, so their files need no survey.
bool orders_pairs_alike(const std::vector<TwoBodyEntry>& entries) {
  return std::ranges::all_of(entries, [](const TwoBodyEntry& e) { return e.p >= e.q && e.r >= e.s; }) ||
         std::ranges::all_of(entries, [](const TwoBodyEntry& e) { return e.p <= e.q && e.r <= e.s; });
}

TwoBodyIntegrals restricted_two_body(const ListedIntegrals& listed, std::size_t& reassigned) {
  if (listed.listing == Listing::kUnstated && orders_pairs_alike(listed.two_body)) {
    TwoBodyIntegrals block(listed.orbitals, {}, listed.two_body);
    const auto was_overwritten = [&](const TwoBodyEntry& e) {
      return differ_beyond_noise(e.value, block(e.p, e.q, e.r, e.s));
    };
    if (block.entries().size() == listed.two_body.size() ||
        std::ranges::none_of(listed.two_body, was_overwritten))
      return block;
  }
  return {listed.orbitals, {.within_pairs = is_eight_fold(listed, reassigned)}, listed.two_body};
}

bool blocks_agree(const TwoBodyIntegrals& one, const TwoBodyIntegrals& other) {
  bool agree = true;
  const auto hold_against = [&](const TwoBodyIntegrals& block) {
    return [&](int p, int q, int r, int s, double value) {
      agree &= std::abs(block(p, q, r, s) - value) < 1e-12;
    };
  };
  one.for_each(hold_against(other));
  if (agree) other.for_each(hold_against(one));
  return agree;
}

Integrals unrestricted_integrals(const ListedIntegrals& listed, std::size_t& reassigned) {
  const int n = listed.orbitals;
  const bool within_pairs = is_eight_fold(listed, reassigned);
  const auto block_of = [&](int betas) {
    std::vector<TwoBodyEntry> entries;
    for (TwoBodyEntry e : listed.two_body) {
      if (e.p / n + e.r / n != betas) continue;
      if (e.p / n > e.r / n) std::swap(e.p, e.r), std::swap(e.q, e.s);
      for (std::uint16_t* index : {&e.p, &e.q, &e.r, &e.s}) *index %= n;
      entries.push_back(e);
    }
    return std::make_shared<const TwoBodyIntegrals>(n, Permutations{within_pairs, betas != 1}, entries);
  };
  Integrals integrals{
      n,
      listed.core,
      {one_body_matrix(listed, kAlpha, reassigned), one_body_matrix(listed, kBeta, reassigned)},
      {block_of(0), block_of(2)},
      block_of(1)};
  // Restricted orbitals in an unrestricted layout keep their spin symmetry.
  if (blocks_agree(*integrals.same_spin[kAlpha], *integrals.same_spin[kBeta]) &&
      blocks_agree(*integrals.same_spin[kAlpha], *integrals.opposite_spin))
    integrals.opposite_spin = integrals.same_spin[kBeta] = integrals.same_spin[kAlpha];
  return integrals;
}

}  // namespace

void check_integrals_fit(const ListedIntegrals& listed, std::size_t count, std::size_t memory) {
  // The list, a sorted or pruned copy, and a table by class or, for a sparse file, keys and sorting space.
  const double n = listed.orbitals;
  const double classes = std::pow(n * (n + 1) / 2, 2) / 2;
  const double entries = double(count);
  const double needed = 32 * entries + (classes <= 16 * entries ? 8 * classes : 16 * entries) + 24 * n * n +
                        double(sizeof(OneBodyEntry) * listed.one_body.size());
  if (needed > double(memory))
    throw InputError("{}: the integrals need at least {} and {} are allowed: raise {}", listed.file,
                     format_bytes(needed), format_bytes(double(memory)), Setting{"memory"});
}

Integrals assemble_integrals(const ListedIntegrals& listed, std::vector<std::string>& notes) {
  std::size_t reassigned = 0;
  Integrals integrals;
  if (listed.is_unrestricted) {
    integrals = unrestricted_integrals(listed, reassigned);
  } else {
    const std::vector<double> h = one_body_matrix(listed, kAlpha, reassigned);
    integrals =
        Integrals::restricted(listed.orbitals, listed.core, h, restricted_two_body(listed, reassigned));
  }
  if (reassigned != 0)
    notes.push_back(
        fmt::format("integrals listed again with another value: {}; the last value holds", reassigned));
  return integrals;
}

std::string describe_permutations(const Integrals& integrals) {
  return integrals.opposite_spin->permutations().within_pairs ? "8-fold" : "4-fold";
}

}  // namespace sigmaq
