#include "common/qmc/placement.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/qmc/basis.h"
#include "common/support/errors.h"

namespace sigmaq::qmc {

Sites scatter_sites(const TrialFunction& trial, const std::vector<int>& occupied) {
  Sites sites{occupied.size(), {}, {}};
  std::mt19937_64 random;
  std::normal_distribution<double> normal;
  for (const Nucleus& nucleus : trial.nuclei) {
    const int count = 16 + int(8 * nucleus.charge) + int(4 * occupied.size() / trial.nuclei.size());
    const double nearest = nucleus.is_bare() ? 0.4 / std::max(nucleus.charge, 1.0) : 0.4;
    for (int k = 0; k < count; ++k) {
      const double r = nearest * std::pow(4 / nearest, (k + 0.5) / count);
      Point point{normal(random), normal(random), normal(random)};
      const double length = distance(point, {});
      for (int axis = 0; axis < 3; ++axis) point[axis] = nucleus.position[axis] + point[axis] * r / length;
      // Where the clouds of several nuclei overlap, they share the volume.
      const auto clouds = std::ranges::count_if(
          trial.nuclei, [&](const Nucleus& other) { return distance(point, other.position) < 1.2 * r; });
      const std::vector<double> values = orbital_values(trial, point);
      for (const int p : occupied)
        sites.orbitals.push_back(values[p] * std::sqrt(r * r * r / (count * clouds)));
      sites.points.push_back(point);
    }
  }
  std::vector<double> rehearsal;
  place_electrons(sites, random, rehearsal);
  return sites;
}

// Each electron takes a point by the norm of the orbitals there that the earlier points have left
// unexplained.
void place_electrons(const Sites& sites, std::mt19937_64& random, std::vector<double>& coordinates) {
  const std::size_t n = sites.electrons;
  std::vector<double> rest = sites.orbitals;
  std::vector<double> norms(sites.points.size());
  std::normal_distribution<double> jitter(0, 0.01);
  double first_total = 0;
  for (std::size_t electron = 0; electron < n; ++electron) {
    for (std::size_t k = 0; k < norms.size(); ++k)
      norms[k] = std::transform_reduce(&rest[k * n], &rest[k * n] + n, &rest[k * n], 0.0);
    const double total = std::reduce(norms.begin(), norms.end());
    first_total = std::max(first_total, total);
    if (!(total > 1e-20 * first_total)) throw InputError("the occupied orbitals are linearly dependent");
    const std::size_t chosen = std::discrete_distribution<std::size_t>(norms.begin(), norms.end())(random);
    for (const double x : sites.points[chosen]) coordinates.push_back(x + jitter(random));
    const std::vector<double> taken(&rest[chosen * n], &rest[chosen * n] + n);
    for (std::size_t k = 0; k < norms.size(); ++k) {
      const double share =
          std::transform_reduce(taken.begin(), taken.end(), &rest[k * n], 0.0) / norms[chosen];
      for (std::size_t p = 0; p < n; ++p) rest[k * n + p] -= share * taken[p];
    }
  }
}

}  // namespace sigmaq::qmc
