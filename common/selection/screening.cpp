#include "common/selection/screening.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sigmaq {
namespace {

constexpr int kBinsInAnOctave = 4;
constexpr int kTopOctave = 40;

}  // namespace

void TermCounter::count(Histogram& histogram, double value) {
  if (value == 0) return;
  // The exponent and two more bits are a logarithm that is good enough.
  const auto logarithm = int(std::bit_cast<std::uint64_t>(std::abs(value)) >> 50) - kBinsInAnOctave * 1023;
  ++histogram[std::clamp<int>(kBinsInAnOctave * kTopOctave - logarithm, 0, int(histogram.size()) - 1)];
}

TermCounter::TermCounter(const Integrals& integrals, String alpha, String beta) {
  const auto moves = [](String string, int to, int from) {
    return occupies(string, from) && !occupies(string, to);
  };
  integrals.opposite_spin->for_each([&](int p, int q, int r, int s, double value) {
    if (moves(alpha, p, q) && moves(beta, r, s)) count(couplings_, value);
  });
  for (const Spin spin : {kAlpha, kBeta}) {
    const String string = spin == kAlpha ? alpha : beta;
    integrals.same_spin[spin]->for_each([&](int p, int q, int r, int s, double value) {
      if (p > r && q > s && moves(string, p, q) && moves(string, r, s)) count(couplings_, value);
    });
    for (int p = 0; p < integrals.orbitals; ++p)
      for_each_orbital(string,
                       [&](int q) { count(couplings_, moves(string, p, q) ? integrals.h(spin, p, q) : 0); });
  }
}

double TermCounter::terms_of_a_determinant() const {
  return std::accumulate(couplings_.begin(), couplings_.end(), 1.0);
}

double TermCounter::threshold_for(std::span<const double> coefficients, std::size_t states,
                                  double terms) const {
  Histogram magnitudes{};
  for (std::size_t first = 0; first < coefficients.size(); first += states)
    count(magnitudes,
          std::ranges::max(coefficients.subspan(first, states), {}, [](double c) { return std::abs(c); }));
  double so_far = 0;
  for (std::size_t bin = 0; bin < magnitudes.size(); ++bin) {
    for (std::size_t i = 0; i <= bin; ++i) so_far += magnitudes[i] * couplings_[bin - i];
    if (so_far > terms) return std::exp2(2 * kTopOctave - double(bin) / kBinsInAnOctave);
  }
  return 0;
}

}  // namespace sigmaq
