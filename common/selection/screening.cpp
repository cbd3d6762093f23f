#include "common/selection/screening.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sigmaq {
namespace {

constexpr int kBinsInAnOctave = 4;
constexpr int kTopOctave = 40;

}  // namespace

void TermCounts::add(double value) {
  if (value == 0) return;
  // The exponent and two more bits are a logarithm that is good enough.
  const auto logarithm = int(std::bit_cast<std::uint64_t>(std::abs(value)) >> 50) - kBinsInAnOctave * 1023;
  ++bins[std::clamp<int>(kBinsInAnOctave * kTopOctave - logarithm, 0, int(bins.size()) - 1)];
}

double TermCounts::all() const { return std::accumulate(bins.begin(), bins.end(), 0.0); }

double TermCounts::threshold_for(double terms, bool is_sampled) const {
  decltype(bins) sampled{};
  for (std::size_t bin = bins.size() - 1; bin > 0 && is_sampled; --bin)
    sampled[bin - 1] = (sampled[bin] + bins[bin]) * std::exp2(-1.0 / kBinsInAnOctave);
  std::size_t bin = 0;
  for (double kept = bins[0]; kept + sampled[bin] < terms && bin + 1 < bins.size(); kept += bins[bin]) ++bin;
  return std::exp2(kTopOctave - double(bin) / kBinsInAnOctave);
}

TermCounter::TermCounter(const Integrals& integrals, const StringList& by_spin) {
  const auto moves = [](String string, int to, int from) {
    return occupies(string, from) && !occupies(string, to);
  };
  integrals.opposite_spin->for_each([&](int p, int q, int r, int s, double value) {
    if (moves(by_spin[kAlpha], p, q) && moves(by_spin[kBeta], r, s)) couplings_.add(value);
  });
  for (const Spin spin : {kAlpha, kBeta}) {
    const String string = by_spin[spin];
    integrals.same_spin[spin]->for_each([&](int p, int q, int r, int s, double value) {
      if (p > r && q > s && moves(string, p, q) && moves(string, r, s)) couplings_.add(value);
    });
    for (int p = 0; p < integrals.orbitals; ++p)
      for_each_orbital(string,
                       [&](int q) { couplings_.add(moves(string, p, q) ? integrals.h(spin, p, q) : 0); });
  }
}

TermCounts TermCounter::count(std::span<const double> coefficients, std::size_t states) const {
  TermCounts magnitudes, terms;
  for (std::size_t first = 0; first < coefficients.size(); first += states)
    magnitudes.add(
        std::ranges::max(coefficients.subspan(first, states), {}, [](double c) { return std::abs(c); }));
  const int last = int(terms.bins.size()) - 1;
  for (int i = 0; i <= last; ++i)
    for (int j = 0; j <= last && magnitudes.bins[i] != 0; ++j)
      terms.bins[std::clamp(i + j - kBinsInAnOctave * kTopOctave, 0, last)] +=
          magnitudes.bins[i] * couplings_.bins[j];
  return terms;
}

}  // namespace sigmaq
