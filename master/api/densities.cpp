#include <bit>

#include "common/chemistry/space_builders.h"
#include "master/api/call.h"
#include "master/api/determinants.h"
#include "master/density/density_calculator.h"

namespace sigmaq::api {
namespace {

Symmetry symmetry_of(const WaveFunction& wave_function) {
  if (wave_function.orbital_labels.empty()) return no_symmetry(wave_function.determinants.orbitals);
  Symmetry symmetry{wave_function.orbital_labels};
  symmetry.bits = std::bit_width(unsigned(std::ranges::max(symmetry.labels)));
  return symmetry;
}

// States over a product of strings, which need not be written out as a list.
class Matrices {
 public:
  Matrices(const Determinants& product, const Symmetry& symmetry) {
    const std::array strings{strings_of(product, kAlpha), strings_of(product, kBeta)};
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

DensityMatrices of_product(const Determinants& product, const Symmetry& symmetry,
                           const std::vector<double>& bra, const std::vector<double>& ket, int order,
                           Call& call) {
  const Matrices matrices(product, symmetry);
  const std::optional<int> bra_label = symmetry.bits == 0 ? 0 : matrices.label_of(bra);
  const std::optional<int> ket_label =
      symmetry.bits == 0 || &bra == &ket ? bra_label : matrices.label_of(ket);
  if (!bra_label || !ket_label)
    return of_product(product, no_symmetry(product.orbitals), bra, ket, order, call);
  const Vector left = matrices.sector_of(bra, *bra_label);
  const Vector right = &bra == &ket ? Vector() : matrices.sector_of(ket, *ket_label);
  return DensityCalculator(matrices.space(), call.executor(), call.resources())
      .between({*bra_label, left}, {*ket_label, &bra == &ket ? left : right}, order);
}

}  // namespace

Densities densities(const WaveFunction& wave_function, std::size_t bra, std::size_t ket, int order,
                    const Machines& machines) {
  return reporting_bad_input([&] {
    Call call(machines);
    const Determinants& determinants = wave_function.determinants;
    const auto& states = wave_function.coefficients;
    call.expect_determinants(double(determinants.size()));
    check_wave_function(wave_function);
    if (order != 1 && order != 2) throw InputError("order is {}, but must be 1 or 2", order);
    if (std::max(bra, ket) >= states.size())
      throw InputError("there is no state {}: the wave function has {}", std::max(bra, ket), states.size());
    require_density_fit(determinants.orbitals, order, call.resources());
    const Symmetry symmetry = symmetry_of(wave_function);
    DensityMatrices found =
        determinants.is_product
            ? of_product(determinants, symmetry, states[bra], states[ket], order, call)
            : WaveFunctionDensities(listed(wave_function), symmetry, call.executor(), call.resources())
                  .between(bra, ket, order);
    return Densities{found.orbitals, std::move(found.one_body), std::move(found.two_body)};
  });
}

}  // namespace sigmaq::api
