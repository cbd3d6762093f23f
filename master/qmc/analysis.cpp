#include "master/qmc/analysis.h"

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

// The blocks of each chain from `skip` up to a fraction of its length.
struct Window {
  double skip = 0;
  double fraction = 1;
};

int count_properties(bool energy_only) { return energy_only ? kEnergy + 1 : kProperties; }

double sum_of(Property property, const qmc::Block& sums, double mean_energy) {
  const double variance = sums.energy_squared - mean_energy * (2 * sums.energy - mean_energy * sums.weight);
  const auto [x, y, z] = sums.dipole;
  const std::array in_order{sums.energy, variance, sums.kinetic, sums.potential, x, y, z, sums.acceptance};
  return in_order.at(property);
}

void for_each_cell(const Ledger::Series& series, Window window, const auto& visit) {
  for (const auto& [stream, chain] : series.chains) {
    bool is_first = true;
    for (const Ledger::Cell& cell : chain.cells) {
      if (double(cell.first + cell.strides) > window.fraction * double(chain.end)) break;
      if (double(cell.first) < window.skip * double(series.block_strides)) continue;
      visit(cell, is_first);
      is_first = false;
    }
  }
}

std::vector<Stretch> stretches_of(const Ledger::Series& series, Window window, Property property,
                                  double mean_energy = 0) {
  const auto block = double(series.block_strides);
  std::vector<Stretch> stretches;
  for_each_cell(series, window, [&](const Ledger::Cell& cell, bool is_first) {
    stretches.push_back({is_first, double(cell.first) / block, double(cell.strides) / block, cell.sums.weight,
                         sum_of(property, cell.sums, mean_energy)});
  });
  return stretches;
}

Averages averages_of(const Ledger::Series& series, Window window, int properties) {
  Averages averages{.of = {}, .workers = series.chains.size()};
  for (int property = kEnergy; property < properties; ++property)
    averages.of[property] =
        reblock(stretches_of(series, window, Property(property), averages.of[kEnergy].mean));
  std::uint64_t strides = 0;
  for_each_cell(series, window, [&](const Ledger::Cell& cell, bool /*is_first*/) {
    strides += cell.strides;
    averages.samples += cell.sums.samples;
  });
  averages.blocks = (strides + series.block_strides - 1) / series.block_strides;
  return averages;
}

PolynomialFit fit_of(const std::vector<SeriesResult>& series, int property, int degree) {
  std::vector<double> time_steps;
  std::vector<Estimate> values;
  for (const SeriesResult& each : series) {
    time_steps.push_back(each.time_step);
    values.push_back(each.of[property]);
  }
  return fit_polynomial(time_steps, values, degree);
}

int degree_needed(const std::vector<SeriesResult>& series) {
  constexpr double kClearly = 3;  // standard errors
  if (series.size() < 3) return 1;
  const PolynomialFit parabola = fit_of(series, kEnergy, 2);
  return std::abs(parabola.coefficients[2]) > kClearly * parabola.errors[2] ? 2 : 1;
}

void extrapolate(Analysis& result, int properties, int degree) {
  result.of[kAcceptance] = result.series[0].of[kAcceptance];  // its limit is no news
  for (int property = kEnergy; property < std::min<int>(properties, kAcceptance); ++property) {
    const PolynomialFit fit = fit_of(result.series, property, degree);
    if (property == kEnergy) result.fit = fit;
    Estimate& limit = result.of[property] = {fit.coefficients[0], fit.errors[0], HUGE_VAL, true};
    for (const SeriesResult& each : result.series) {
      limit.batches = std::min(limit.batches, each.of[property].batches);
      limit.is_reliable &= each.of[property].is_reliable;
    }
  }
}

}  // namespace

Analysis analyse(const Ledger& ledger, const AnalysisOptions& options) {
  const int properties = count_properties(options.energy_only);
  Analysis result;
  for (const Ledger::Series& series : ledger.series()) {
    const WarmUp dropped =
        options.skip ? WarmUp{double(*options.skip)} : find_warm_up(stretches_of(series, {}, kEnergy));
    SeriesResult& own = result.series.emplace_back(
        SeriesResult{averages_of(series, {dropped.blocks}, properties), series.time_step, dropped});
    own.of[kEnergy].is_reliable &= dropped.is_over;
    result.blocks += own.blocks;
    result.samples += own.samples;
    result.workers = std::max(result.workers, own.workers);
  }
  std::ranges::sort(result.series, {}, &SeriesResult::time_step);
  const auto has_error = [](const SeriesResult& series) { return series.of[kEnergy].error >= 0; };
  if (result.series.size() == 1) result.of = result.series[0].of;
  if (result.series.size() > 1 && std::ranges::all_of(result.series, has_error))
    extrapolate(result, properties, options.degree ? *options.degree : degree_needed(result.series));
  return result;
}

std::vector<Averages> history_of(const Ledger& ledger, const SeriesResult& last, bool energy_only) {
  constexpr int kMoments = 40;
  const Ledger::Series& series = *std::ranges::find(ledger.series(), last.time_step, &QmcSeries::time_step);
  std::vector<Averages> history;
  for (int moment = 1; moment <= kMoments; ++moment) {
    const Averages averages =
        averages_of(series, {last.dropped.blocks, double(moment) / kMoments}, count_properties(energy_only));
    if (averages.of[kEnergy].error >= 0 && (history.empty() || averages.samples > history.back().samples))
      history.push_back(averages);
  }
  return history;
}

}  // namespace sigmaq
