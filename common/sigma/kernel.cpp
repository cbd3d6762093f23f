#include "common/sigma/kernel.h"

#include <cmath>
#include <numeric>

#include "common/sigma/pair_integrals.h"
#include "common/sigma/string_links.h"
#include "common/simd/lane_products.h"

namespace sigmaq {
namespace {

double pairs_among(double count) { return count * (count - 1) / 2; }

double all_strings(const KernelShape& shape, int electrons) {
  double count = 1;
  for (int k = 0; k < electrons; ++k) count = count * (shape.orbitals - k) / (k + 1);
  return count;
}

bool suits_full_ci_kernel(const Integrals& integrals, const KernelShape& shape) {
  // Beyond these, V leaves the cache.
  constexpr int kMostOrbitalsInLanes = 40;
  // A lattice has far fewer, and the product kernel skips the others.
  constexpr double kLeastShareOfIntegrals = 1.0 / 16;
  constexpr double kPermutations = 8;
  const auto labels = double(shape.size.determinants.size());
  return has_all_strings(shape) && shape.orbitals <= kMostOrbitalsInLanes &&
         all_strings(shape, shape.electrons[kAlpha] - 1) >= kMostLanes * labels &&
         kPermutations * double(integrals.opposite_spin->entries().size()) >=
             kLeastShareOfIntegrals * std::pow(shape.orbitals, 4) / labels;
}

// With very few electrons of one spin, the other spin's links would be H itself.
bool suits_product_kernel(const Integrals& integrals, const KernelShape& shape) {
  if (!shape.is_product) return false;
  if (shape.electrons[kAlpha] + shape.electrons[kBeta] < 2) return true;
  constexpr double kSmallTables = 256 << 20;
  return product_table_bytes(integrals, shape) <= std::max(kSmallTables, 400 * largest_sector(shape));
}

}  // namespace

double largest_sector(const KernelShape& shape) { return std::ranges::max(shape.size.determinants); }

double all_determinants(const KernelShape& shape) {
  return std::accumulate(shape.size.determinants.begin(), shape.size.determinants.end(), 0.0);
}

bool has_all_strings(const KernelShape& shape) {
  for (const Spin spin : {kAlpha, kBeta})
    if (const int electrons = shape.electrons[spin];
        electrons == 0 || electrons == shape.orbitals ||
        shape.size.strings[spin] != all_strings(shape, electrons))
      return false;
  return shape.is_product;
}

double product_table_bytes(const Integrals& integrals, const KernelShape& shape) {
  const PossibleMoves moves(integrals);
  const double same_label = largest_sector(shape) / all_determinants(shape);
  double bytes = 0;
  for (const Spin spin : {kAlpha, kBeta}) {
    const double strings = shape.size.strings[spin];
    const double filled = shape.electrons[spin];
    const double empty = shape.orbitals - filled;

    // A selected set is compact: its strings keep far more of their neighbours than its share of all strings.
    const double present = std::min(1.0, std::max(strings / all_strings(shape, shape.electrons[spin]), 0.25));
    const double singles = std::min(strings, present * filled * empty * moves.share_of_singles) + filled;
    const double doubles =
        !moves.of_two ? 0 : std::min(strings, present * pairs_among(filled) * pairs_among(empty));
    const double removals = 24 * (filled + (moves.of_two ? pairs_among(filled) : 0));
    bytes += strings * (removals + 20 * singles + 28 * same_label * (singles + doubles));
  }
  return bytes;
}

KernelShape shape_of(const Space& space) {
  return {count_determinants(space),
          {space.electrons(kAlpha), space.electrons(kBeta)},
          space.orbitals(),
          space.is_product};
}

double space_bytes(const KernelShape& shape) {
  const double labels =
      double(std::ranges::count_if(shape.size.determinants, [](double count) { return count > 0; }));
  const double per_string = 24 + 8 * words_for(shape.orbitals) + 24 * labels;
  return per_string * (shape.size.strings[kAlpha] + shape.size.strings[kBeta]) +
         (shape.is_product ? 0 : 4 * all_determinants(shape));
}

KernelKind choose_kernel(const Integrals& integrals, const KernelShape& shape, Summation summation) {
  // Its threads add to a row in any order.
  if (summation == Summation::kFastest && suits_full_ci_kernel(integrals, shape)) return KernelKind::kFullCi;
  return suits_product_kernel(integrals, shape) ? KernelKind::kProduct : KernelKind::kList;
}

std::unique_ptr<Kernel> make_kernel(const Integrals& integrals, const Space& space, double spare_memory,
                                    Summation summation) {
  const KernelKind kind = choose_kernel(integrals, shape_of(space), summation);
  if (kind == KernelKind::kFullCi) return make_full_ci_kernel(integrals, space);
  if (kind == KernelKind::kProduct) return make_product_kernel(integrals, space);
  return make_list_kernel(integrals, space, std::size_t(std::max(spare_memory, 0.0)), summation);
}

KernelMemory least_kernel_memory(const Integrals& integrals, const KernelShape& shape, int width,
                                 int threads) {
  const double vector = sizeof(double) * largest_sector(shape);
  const double trials = width * sizeof(Short) * largest_sector(shape);
  const double always = double(pair_table_allowance(integrals)) + trials;
  if (suits_full_ci_kernel(integrals, shape))
    return {always + full_ci_kernel_bytes(shape, threads), (width == 1 ? 0 : width + 1) * vector,
            width * vector - trials};
  if (suits_product_kernel(integrals, shape))
    return {always + product_table_bytes(integrals, shape) + std::min(vector, threads * 16e6), width * vector,
            width * vector - trials};
  // Spins with equal counts share their tables.
  const double for_a_pair = shape.electrons[kAlpha] == shape.electrons[kBeta] ? 8 : 24;
  double removals = 0;
  for (const Spin spin : {kAlpha, kBeta})
    removals += shape.size.strings[spin] *
                (24 * shape.electrons[spin] + for_a_pair * pairs_among(shape.electrons[spin]));
  const double batches =
      std::min(threads, shape.electrons[kAlpha] + 1) * (shape.electrons[kBeta] + 2.0 * width) * vector / 8;
  // The places of the columns are as long as a vector, and so is the diagonal.
  return {always + removals + batches + vector, (1 + std::min(threads, kMostSigmaCopies) * width) * vector,
          width * vector - trials};
}

}  // namespace sigmaq
