#include "common/sigma/density_kernel.h"

#include <mutex>

#include "common/sigma/list_index.h"
#include "common/support/parallel.h"

namespace sigmaq {

void DensityKernel::sum_shares(Interval shares, std::size_t count, std::size_t table_size, double* tables) {
  std::fill_n(tables, shares.size() * table_size, 0.0);
  if (table_size == 0) return;
  struct alignas(64) OpenTable {
    Vector sums;
    std::size_t share = 0;
  };
  std::vector<OpenTable> open(omp_get_max_threads());
  std::vector<std::mutex> locks(shares.size());
  const auto hand_in = [&](OpenTable& table) {
    const std::lock_guard turn(locks[table.share]);
    double* const total = tables + table.share * table_size;
    for (std::size_t i = 0; i < table.sums.size(); ++i) total[i] += std::exchange(table.sums[i], 0.0);
  };
  // Threads pass from share to share on their own, so that none waits for the last piece of each.
  const std::size_t most = (pieces() + count - 1) / count;
  parallel_for(shares.size() * most, [&](std::size_t job) {
    const std::size_t share = job / most;
    const std::size_t piece = job % most * count + shares.first + share;
    if (piece >= pieces()) return;
    OpenTable& table = open[omp_get_thread_num()];
    if (table.share != share) hand_in(table);
    if (table.sums.empty()) table.sums.assign(table_size, 0.0);
    table.share = share;
    add_piece(piece, table.sums.data());
  });
  parallel_for(open.size(), [&](std::size_t thread) { hand_in(open[thread]); });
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

}  // namespace sigmaq
