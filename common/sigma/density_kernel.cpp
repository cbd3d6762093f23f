#include "common/sigma/density_kernel.h"

#include "common/sigma/list_index.h"
#include "common/support/parallel.h"

namespace sigmaq {

void DensityKernel::sum_shares(Interval shares, std::size_t count, std::size_t table_size, double* tables) {
  std::fill_n(tables, shares.size() * table_size, 0.0);
  if (table_size == 0) return;
  // Each table is summed in an order that only the number of threads decides, so that runs repeat to the last
  // bit. Kernels need their sums aligned, which `tables` may not be.
  const auto sum_part = [&](std::size_t share, std::size_t part, std::size_t parts, Vector& sums) {
    sums.assign(table_size, 0.0);
    for (std::size_t piece = shares.first + share + part * count; piece < pieces(); piece += parts * count) {
      LoopCheck::run();
      add_piece(piece, sums.data());
    }
  };
  std::vector<Vector> sums(omp_get_max_threads());
  const std::size_t done_alone = shares.size() - shares.size() % sums.size();
  parallel_for(done_alone, [&](std::size_t share) {
    Vector& own = sums[omp_get_thread_num()];
    sum_part(share, 0, 1, own);
    std::ranges::copy(own, tables + share * table_size);
  });

  sums.resize(std::clamp<std::size_t>(pieces() / count, 1, sums.size()));
  for (std::size_t share = done_alone; share < shares.size(); ++share) {
    parallel_for(sums.size(), [&](std::size_t part) { sum_part(share, part, sums.size(), sums[part]); });
    parallel_runs(table_size, 1 << 16, [&](std::size_t first, std::size_t last) {
      for (const Vector& part : sums)
        for (std::size_t i = first; i < last; ++i) tables[share * table_size + i] += part[i];
    });
  }
}

std::unique_ptr<DensityKernel> make_density_kernel(const Space& space, int electrons) {
  // Where one spin has few strings, tiles stay empty and the other spin's links outweigh the vector.
  constexpr std::uint32_t kFewStrings = 4;
  constexpr double kSmallTables = 256 << 20;
  double link_bytes = 0;
  for (const Spin spin : {kAlpha, kBeta}) {
    const double strings = space.strings[spin]->size();
    const double filled = space.electrons(spin);
    link_bytes += 20 * strings * std::min(strings, filled * (space.orbitals() - filled + 1));
  }
  const bool links_fit = electrons == 1 || link_bytes <= std::max(kSmallTables, 64 * double(space.size()));
  if (space.is_product && links_fit && std::min(space.rows(), space.strings[kBeta]->size()) > kFewStrings)
    return make_product_density(space, electrons);
  return make_list_density(std::make_shared<const ListIndex>(space, electrons));
}

DensityMatrices one_body_matrices(DensityKernel& kernel, const Space& space, const StatePair& states) {
  const DensityLayout layout(space, 1, states.transition);
  Vector table(layout.size());
  kernel.load(states, layout);
  kernel.sum_shares({0, 1}, 1, table.size(), table.data());
  return DensityTable(space, 1, states, layout, std::move(table)).one_body_matrices();
}

}  // namespace sigmaq
