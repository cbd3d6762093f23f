#include "common/qmc/basis.h"

#include <numbers>
#include <numeric>

namespace sigmaq::qmc {
namespace {

double factorial(int n) { return std::tgamma(n + 1); }
double binomial(int n, int k) { return factorial(n) / (factorial(k) * factorial(n - k)); }

using AxisOverlaps = std::array<std::array<double, kHighestShell + 1>, kHighestShell + 1>;

// ∫ (x - a)^i (x - b)^j exp(-p x²) dx over ∫ exp(-p x²) dx, by the Obara–Saika recursion.
AxisOverlaps axis_overlaps(double a, double b, double p, int most_i, int most_j) {
  AxisOverlaps s{};
  const auto at = [&](int i, int j) { return i < 0 || j < 0 ? 0 : s[i][j]; };
  s[0][0] = 1;
  for (int i = 0; i <= most_i; ++i) {
    if (i > 0) s[i][0] = -a * at(i - 1, 0) + (i - 1) * at(i - 2, 0) / (2 * p);
    for (int j = 1; j <= most_j; ++j)
      s[i][j] = -b * at(i, j - 1) + (i * at(i - 1, j - 1) + (j - 1) * at(i, j - 2)) / (2 * p);
  }
  return s;
}

void add_shell_overlaps(const Shell& left, const Point& a, const Shell& right, const Point& b, double* block,
                        std::size_t stride) {
  const double apart = distance(a, b);
  for (const Primitive& u : left.primitives)
    for (const Primitive& v : right.primitives) {
      const double p = u.exponent + v.exponent;
      const double decay = u.exponent * v.exponent / p * apart * apart;
      if (decay > 60) continue;
      const double factor =
          u.coefficient * v.coefficient * std::pow(std::numbers::pi / p, 1.5) * std::exp(-decay);
      std::array<AxisOverlaps, 3> axes;
      for (int k = 0; k < 3; ++k)
        axes[k] = axis_overlaps(v.exponent / p * (a[k] - b[k]), u.exponent / p * (b[k] - a[k]), p,
                                left.degree, right.degree);
      for (int f = 0; f < functions_in_shell(left.degree); ++f)
        for (int g = 0; g < functions_in_shell(right.degree); ++g) {
          const auto i = powers_of(left.degree, f);
          const auto j = powers_of(right.degree, g);
          block[f * stride + g] += factor * axes[0][i[0]][j[0]] * axes[1][i[1]][j[1]] * axes[2][i[2]][j[2]];
        }
    }
}

}  // namespace

std::vector<double> solid_harmonic(int l, int m) {
  const int size = std::abs(m);
  const double norm = std::sqrt((m == 0 ? 1 : 2) * factorial(l + size) * factorial(l - size)) /
                      (std::ldexp(1, size) * factorial(l));
  std::vector<double> result(functions_in_shell(l));
  // (x² + y²)^t z^(l - |m| - 2t), times the real or imaginary part of (x + iy)^|m|.
  for (int t = 0; 2 * t <= l - size; ++t)
    for (int u = 0; u <= t; ++u)
      for (int k = m < 0 ? 1 : 0; k <= size; k += 2) {
        const int z = l - size - 2 * t;
        const int y_and_z = 2 * u + k + z;
        result[y_and_z * (y_and_z + 1) / 2 + z] += norm * std::pow(-0.25, t) * (k % 4 < 2 ? 1 : -1) *
                                                   binomial(l, t) * binomial(l - t, size + t) *
                                                   binomial(t, u) * binomial(size, k);
      }
  return result;
}

std::vector<double> overlap_matrix(std::span<const Nucleus> nuclei, std::span<const Shell> shells) {
  std::vector<std::size_t> first{0};
  for (const Shell& shell : shells) first.push_back(first.back() + functions_in_shell(shell.degree));
  const std::size_t size = first.back();
  std::vector<double> overlaps(size * size);
  for (std::size_t s = 0; s < shells.size(); ++s)
    for (std::size_t t = 0; t <= s; ++t)
      add_shell_overlaps(shells[s], nuclei[shells[s].nucleus].position, shells[t],
                         nuclei[shells[t].nucleus].position, &overlaps[first[s] * size + first[t]], size);
  for (std::size_t f = 0; f < size; ++f)
    for (std::size_t g = 0; g < f; ++g) overlaps[g * size + f] = overlaps[f * size + g];
  return overlaps;
}

std::array<double, 3> radial_part(const Shell& shell, double r) {
  std::array<double, 3> sum{};
  for (const Primitive& primitive : shell.primitives) {
    const double alpha = primitive.exponent;
    if (alpha * r * r > 600) continue;
    const double value = primitive.coefficient * std::exp(-alpha * r * r);
    sum[0] += value;
    sum[1] -= 2 * alpha * r * value;
    sum[2] += 2 * alpha * (2 * alpha * r * r - 1) * value;
  }
  return sum;
}

std::vector<double> orbital_values(const TrialFunction& trial, const Point& point) {
  std::vector<double> functions;
  for (const Shell& shell : trial.shells) {
    const Point& centre = trial.nuclei[shell.nucleus].position;
    const double radial = radial_part(shell, distance(point, centre))[0];
    for (int f = 0; f < functions_in_shell(shell.degree); ++f) {
      double value = radial;
      for (int axis = 0; axis < 3; ++axis)
        for (int power = powers_of(shell.degree, f)[axis]; power > 0; --power)
          value *= point[axis] - centre[axis];
      functions.push_back(value);
    }
  }
  std::vector<double> values(trial.orbitals.size() / functions.size());
  for (std::size_t p = 0; p < values.size(); ++p)
    values[p] =
        std::inner_product(functions.begin(), functions.end(), &trial.orbitals[p * functions.size()], 0.0);
  return values;
}

}  // namespace sigmaq::qmc
