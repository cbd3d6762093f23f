#include "common/sigma/row_costs.h"

namespace sigmaq {
namespace {

// Both lists say where each row starts.
double translated(double fraction, const std::vector<std::uint64_t>& from,
                  const std::vector<std::uint64_t>& to) {
  if (fraction <= 0 || fraction >= 1) return std::clamp(fraction, 0.0, 1.0);
  const double place = fraction * double(from.back());
  const std::size_t row = std::ranges::upper_bound(from, std::uint64_t(place)) - from.begin() - 1;
  const double within = (place - double(from[row])) / double(from[row + 1] - from[row]);
  return (double(to[row]) + within * double(to[row + 1] - to[row])) / double(to.back());
}

}  // namespace

RowCosts::RowCosts(const Space& space, const Space& part) : part_(part), work_start_{0} {
  // The product kernel reads whole rows of x, however little of a folded row it has to fill. In a list, rows
  // cost about the same for each determinant.
  constexpr std::uint64_t kForAFunction = 20;
  constexpr std::uint64_t kForAColumn = 1;
  const StringSet& beta = *space.strings[kBeta];
  for (std::uint32_t row = 0; row < part.rows(); ++row) {
    const auto betas = part.betas(row);
    const std::uint64_t columns =
        space.is_product && !betas.empty() ? beta.count_of(beta.label(betas.front())) : 0;
    work_start_.push_back(work_start_.back() + kForAFunction * betas.size() + kForAColumn * columns);
  }
}

double RowCosts::functions_before(double work) const {
  return translated(work, work_start_, part_.row_start);
}
double RowCosts::work_before(double functions) const {
  return translated(functions, part_.row_start, work_start_);
}

}  // namespace sigmaq
