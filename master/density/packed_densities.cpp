#include <numeric>

#include "common/support/parallel.h"
#include "master/density/density_calculator.h"

namespace sigmaq {

void PackedDensities::add_slab(SpinsOfPair spins, std::size_t p, std::span<double> slab) const {
  for (const DensityTable& table : tables) table.add_slab(spins, p, slab);
}

DensityMatrices PackedDensities::dense() const {
  DensityMatrices matrices = one_particle;
  if (tables.empty()) return matrices;
  const std::size_t n = matrices.orbitals;
  const auto fill = [&](std::size_t pair) {
    std::vector<double>& block = matrices.two_body[pair];
    block.reserve(n * n * n * n);
    // Each slab is filled while it is still in the cache.
    for (std::size_t p = 0; p < n; ++p) {
      block.resize((p + 1) * n * n * n);
      add_slab(kSpinsOfPair[pair], p, std::span(block).last(n * n * n));
    }
  };
  // Waking a thread takes longer than small matrices do.
  constexpr std::size_t kFewOrbitals = 16;
  parallel_runs(kSpinsOfPair.size(), n <= kFewOrbitals ? kSpinsOfPair.size() : 1,
                [&](std::size_t first, std::size_t last) {
                  for (std::size_t pair = first; pair < last; ++pair) fill(pair);
                });
  return matrices;
}

double PackedDensities::energy(const Integrals& integrals) const {
  std::vector<double> by_orbital(one_particle.orbitals);
  parallel_for(by_orbital.size(), [&](std::size_t p) {
    for (const SpinsOfPair spins : kSpinsOfPair) {
      const bool are_equal = spins[0] == spins[1];
      const TwoBodyIntegrals& block = *(are_equal ? integrals.same_spin[spins[0]] : integrals.opposite_spin);
      double sum = 0;
      for (const DensityTable& table : tables)
        table.for_each(spins, int(p), [&](int q, int r, int s, double term) {
          if (term != 0) sum += term * block(int(p), q, r, s);
        });
      by_orbital[p] += are_equal ? sum / 2 : sum;
    }
  });
  double energy = std::accumulate(by_orbital.begin(), by_orbital.end(), 0.0);
  for (const Spin spin : {kAlpha, kBeta})
    energy = std::inner_product(one_particle.one_body[spin].begin(), one_particle.one_body[spin].end(),
                                integrals.one_body[spin].begin(), energy);
  return energy + integrals.core * one_particle.overlap;
}

}  // namespace sigmaq
