#include "common/sigma/pair_integrals.h"

#include "common/simd/tile_products.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

std::vector<int> orbitals_in_use(const StringSet& strings) {
  std::vector<Word> any(strings.list().words());
  for (std::uint32_t id = 0; id < strings.size(); ++id)
    for (std::size_t w = 0; w < any.size(); ++w) any[w] |= strings[id][w];
  return orbitals_of(any);
}

}  // namespace

PairIntegrals::PairIntegrals(const Integrals& integrals, const Space& space, Spin first, Spin second,
                             std::size_t table_bytes)
    : integrals_(integrals),
      spins_{first, second},
      one_body_share_(1.0 / (space.electrons(kAlpha) + space.electrons(kBeta) - 1)),
      codes_(2 * std::size_t(integrals.orbitals) * integrals.orbitals) {
  const std::vector<int>& labels = space.symmetry.labels;
  const std::vector<int> seconds = orbitals_in_use(*space.strings[second]);
  std::vector<std::vector<std::array<int, 2>>> by_label(space.symmetry.label_count());
  if (space.electrons(first) > (first == second ? 1 : 0))
    for (const int p : orbitals_in_use(*space.strings[first]))
      for (const int r : seconds)
        if (first != second || r < p) by_label[labels[p] ^ labels[r]].push_back({p, r});
  std::size_t numbers = 0;
  for (const auto& pairs : by_label) {
    const auto start = std::uint32_t(orbitals_.size());
    for (const auto [p, r] : pairs) {
      for (const int odd : {0, 1})
        codes_[2 * (std::size_t(p) * integrals.orbitals + r) + odd] =
            std::uint32_t(2 * orbitals_.size() + odd);
      orbitals_.push_back({p, r});
    }
    orbitals_.resize(padded(orbitals_.size()), {-1, -1});
    rows_.resize(orbitals_.size(), {nullptr, start, std::uint32_t(orbitals_.size())});
    numbers += padded(pairs.size()) * padded(pairs.size());
  }
  if (numbers == 0 || 8 * numbers > table_bytes) return;
  table_.resize(numbers);
  tabulate();
}

double PairIntegrals::element(std::size_t bra, std::size_t ket) const {
  const auto [p, r] = orbitals_[bra];
  const auto [q, s] = orbitals_[ket];
  if (bra == ket || p < 0 || q < 0) return 0;
  const bool is_same_spin = spins_[0] == spins_[1];
  const TwoBodyIntegrals& g = is_same_spin ? *integrals_.same_spin[spins_[0]] : *integrals_.opposite_spin;
  const auto folded = [&, p = p, r = r](int from_p, int from_r) {
    return g(p, from_p, r, from_r) +
           one_body_share_ * ((r == from_r ? integrals_.h(spins_[0], p, from_p) : 0) +
                              (p == from_p ? integrals_.h(spins_[1], r, from_r) : 0));
  };
  return folded(q, s) - (is_same_spin ? folded(s, q) : 0);
}

void PairIntegrals::tabulate() {
  std::size_t start = 0;
  std::vector<double*> values;
  for (PairRow& row : rows_) {
    row.values = values.emplace_back(&table_[start - row.first]);
    start += row.last - row.first;
  }
  parallel_runs(rows_.size(), 32, [&](std::size_t first, std::size_t last) {
    for (std::size_t ket = rows_[first].first; ket < last; ++ket)
      for (std::size_t bra = std::max(first, ket); bra < std::min<std::size_t>(last, rows_[ket].last); ++bra)
        values[bra][ket] = values[ket][bra] = element(bra, ket);
  });
}

template <class Member>
void PairIntegrals::multiply_without_table(const Groups& groups, int width, double* batch) const {
  const auto* members = static_cast<const Member*>(groups.members);
  const auto pair_of = [&](Member member) { return (member & ((Member{1} << groups.shift) - 1)) >> 1; };
  const auto place_of = [&](Member member) {
    return batch + std::size_t(member >> groups.shift) * 2 * width;
  };
  const auto multiply_next = [&](std::size_t size, std::size_t targets, double weight) {
    for (const Member target : std::span(members, targets))
      for (const Member source : std::span(members, size)) {
        const double value =
            (((target ^ source) & 1) != 0 ? -weight : weight) * element(pair_of(target), pair_of(source));
        for (int v = 0; v < width; ++v) place_of(target)[width + v] += value * place_of(source)[v];
      }
    members += size;
  };
  for (std::size_t size = 2; size <= kSmallGroup; ++size)
    for (std::size_t i = 0; i < groups.small[size]; ++i) multiply_next(size, size, 1);
  for (std::size_t i = 0; i < groups.large; ++i) {
    members += 2;
    multiply_next(members[-2], members[-1] >> 1, (members[-1] & 1) != 0 ? 0.5 : 1);
  }
}

void PairIntegrals::multiply(const Groups& groups, int width, double* batch, Vector& scratch) const {
  if (table_.empty())
    return groups.is_wide ? multiply_without_table<std::uint64_t>(groups, width, batch)
                          : multiply_without_table<std::uint32_t>(groups, width, batch);
  if (scratch.empty()) scratch.assign(kScratchForEachPair * rows_.size(), 0.0);
  multiply_groups(groups, rows_.data(), rows_.size(), width, batch, scratch.data());
}

}  // namespace sigmaq
