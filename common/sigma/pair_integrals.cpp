#include "common/sigma/pair_integrals.h"

#include "common/support/parallel.h"

namespace sigmaq {

PairIntegrals::PairIntegrals(const Integrals& integrals, const Space& space, PairKind kind,
                             const PairNumbers& numbers, std::size_t table_bytes)
    : integrals_(integrals),
      spins_{kind == kBothBeta ? kBeta : kAlpha, kind == kBothAlpha ? kAlpha : kBeta},
      one_body_share_(1.0 / (space.electrons(kAlpha) + space.electrons(kBeta) - 1)),
      numbers_(numbers) {
  std::size_t size = 0;
  for (const Interval pairs : numbers.by_label()) {
    rows_.resize(pairs.last, {nullptr, std::uint32_t(pairs.first), std::uint32_t(pairs.last)});
    size += pairs.size() * pairs.size();
  }
  if (size == 0 || 8 * size > table_bytes) return;
  table_.resize(size);
  tabulate();
}

double PairIntegrals::element(std::size_t bra, std::size_t ket) const {
  const auto [p, r] = numbers_.orbitals(bra);
  const auto [q, s] = numbers_.orbitals(ket);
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

void PairIntegrals::multiply_without_table(const Groups& groups, int width, double* batch) const {
  const auto place_of = [&](auto member) { return batch + groups.place_of(member) * 2 * width; };
  for_each_group(groups, [&](const auto* members, std::size_t size, std::size_t targets, double weight) {
    for (const auto target : std::span(members, targets))
      for (const auto source : std::span(members, size)) {
        const double value = (((target ^ source) & 1) != 0 ? -weight : weight) *
                             element(groups.pair_of(target), groups.pair_of(source));
        for (int v = 0; v < width; ++v) place_of(target)[width + v] += value * place_of(source)[v];
      }
  });
}

void PairIntegrals::multiply(const Groups& groups, int width, double* batch, Vector& scratch) const {
  if (table_.empty()) return multiply_without_table(groups, width, batch);
  if (scratch.empty()) scratch.assign(kScratchForEachPair * rows_.size(), 0.0);
  multiply_groups(groups, rows_.data(), rows_.size(), width, batch, scratch.data());
}

PairIntegralsByKind::PairIntegralsByKind(const Integrals& integrals, const Space& space,
                                         const PairNumbersByKind& numbers, std::size_t spare_memory) {
  // A table must fit, and cost no more to fill than the products do. A small one is always worth having.
  const std::size_t affordable =
      std::min(spare_memory / 2 + pair_table_allowance(integrals), space.size() << 14);
  for (const PairKind kind : kPairKinds) {
    if (kind == kBothAlpha && numbers[kind] == numbers[kBothBeta] && integrals.spins_are_alike()) {
      of_kind[kind] = of_kind[kBothBeta];
      continue;
    }
    const std::size_t left = std::max<std::size_t>(4 << 20, affordable - std::min(affordable, bytes));
    of_kind[kind] = std::make_shared<const PairIntegrals>(integrals, space, kind, *numbers[kind], left);
    bytes += of_kind[kind]->bytes();
  }
}

}  // namespace sigmaq
