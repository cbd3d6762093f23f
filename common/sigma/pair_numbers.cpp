#include "common/sigma/pair_numbers.h"

#include "common/simd/tile_products.h"

namespace sigmaq {
namespace {

std::vector<int> orbitals_in_use(const StringSet& strings) {
  std::vector<Word> any(strings.list().words());
  for (std::uint32_t id = 0; id < strings.size(); ++id)
    for (std::size_t w = 0; w < any.size(); ++w) any[w] |= strings[id][w];
  return orbitals_of(any);
}

}  // namespace

PairNumbers::PairNumbers(const Space& space, Spin first, std::optional<Spin> second)
    : stride_(second ? space.orbitals() : 0) {
  const std::vector<int>& labels = space.symmetry.labels;
  const std::vector<int> seconds = second ? orbitals_in_use(*space.strings[*second]) : std::vector<int>();
  std::vector<std::vector<std::array<int, 2>>> pairs(space.symmetry.label_count());
  if (space.electrons(first) > (first == second ? 1 : 0))
    for (const int p : orbitals_in_use(*space.strings[first])) {
      if (!second) pairs[labels[p]].push_back({p, p});
      for (const int r : seconds)
        if (first != second || r < p) pairs[labels[p] ^ labels[r]].push_back({p, r});
    }
  codes_.resize(2 * std::max<std::size_t>(stride_, 1) * space.orbitals());
  for (const auto& of_label : pairs) {
    const std::size_t start = size();
    for (const auto [p, r] : of_label) {
      for (const int odd : {0, 1}) codes_[2 * (p * stride_ + r) + odd] = std::uint32_t(2 * size() + odd);
      orbitals_.push_back({p, r});
    }
    orbitals_.resize(padded(size()), {-1, -1});
    by_label_.push_back({start, size()});
  }
}

std::optional<std::size_t> PairNumbers::number(int p, int r) const {
  if (orbitals_.empty()) return std::nullopt;
  const std::size_t pair = codes_[2 * (p * stride_ + r)] / 2;
  return orbitals_[pair] == std::array{p, r} ? std::optional(pair) : std::nullopt;
}

PairNumbersByKind number_pairs(const Space& space, int electrons) {
  const auto of_one_spin = [&](Spin spin) {
    return std::make_shared<const PairNumbers>(space, spin,
                                               electrons == 2 ? std::optional(spin) : std::nullopt);
  };
  const auto beta = of_one_spin(kBeta);
  return {
      std::make_shared<const PairNumbers>(electrons == 2 ? PairNumbers(space, kAlpha, kBeta) : PairNumbers()),
      beta, space.strings[kAlpha] == space.strings[kBeta] ? beta : of_one_spin(kAlpha)};
}

}  // namespace sigmaq
