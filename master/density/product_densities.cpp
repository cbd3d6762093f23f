#include <bit>

#include "common/chemistry/space_builders.h"
#include "common/support/parallel.h"
#include "master/density/density_calculator.h"

namespace sigmaq {
namespace {

// States over a product of strings, which need not be written out as a list.
class Matrices {
 public:
  Matrices(const std::array<StringList, 2>& strings, const Symmetry& symmetry) {
    space_ = product_space(strings[kAlpha], strings[kBeta], symmetry);
    for (const Spin spin : {kAlpha, kBeta}) {
      places_[spin].resize(strings[spin].size());
      for (std::size_t i = 0; i < strings[spin].size(); ++i) {
        places_[spin][space_.strings[spin]->find(strings[spin][i])] = i;
        labels_[spin].push_back(symmetry.label_of(strings[spin][i]));
      }
    }
  }

  const Space& space() const { return space_; }

  // Nothing if the state has several.
  std::optional<int> label_of(const std::vector<double>& matrix) const {
    std::uint64_t labels = 0;
    const double* value = matrix.data();
    for (const int alpha : labels_[kAlpha])
      for (const int beta : labels_[kBeta]) labels |= std::uint64_t(*value++ != 0) << (alpha ^ beta);
    return std::has_single_bit(labels) ? std::optional(std::countr_zero(labels)) : std::nullopt;
  }

  Vector sector_of(const std::vector<double>& matrix, int label) const {
    const Space part = space_.sector_of({label, 0});
    Vector x(part.size());
    parallel_runs(part.rows(), 64, [&](std::size_t first, std::size_t last) {
      for (std::size_t row = first, d = part.row_start[first]; row < last; ++row)
        for (const std::uint32_t beta : part.betas(row))
          x[d++] = matrix[places_[kAlpha][row] * places_[kBeta].size() + places_[kBeta][beta]];
    });
    return x;
  }

 private:
  Space space_;
  std::array<std::vector<std::size_t>, 2> places_;  // in the product, by the space's number
  std::array<std::vector<int>, 2> labels_;          // by place in the product
};

}  // namespace

DensityMatrices densities_of_product(const std::array<StringList, 2>& strings, const Symmetry& symmetry,
                                     const std::vector<double>& bra, const std::vector<double>& ket,
                                     int order, const Workplace& workplace) {
  const Matrices matrices(strings, symmetry);
  const std::optional<int> bra_label = symmetry.bits == 0 ? 0 : matrices.label_of(bra);
  const std::optional<int> ket_label =
      symmetry.bits == 0 || &bra == &ket ? bra_label : matrices.label_of(ket);
  if (!bra_label || !ket_label)
    return densities_of_product(strings, no_symmetry(strings[kAlpha].orbitals()), bra, ket, order, workplace);
  const Vector left = matrices.sector_of(bra, *bra_label);
  const Vector right = &bra == &ket ? Vector() : matrices.sector_of(ket, *ket_label);
  return DensityCalculator(matrices.space(), workplace)
      .between({*bra_label, left}, {*ket_label, &bra == &ket ? left : right}, order);
}

}  // namespace sigmaq
