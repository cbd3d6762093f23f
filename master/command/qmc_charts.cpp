// A QMC run as CSV and SVG.
#include "common/support/plot.h"
#include "master/command/qmc_report.h"

namespace sigmaq {
namespace {

constexpr const char* kEnergyLabel = "energy (hartree)";

std::string time_step_field(const QmcResult& result, double time_step) {
  return result.description.is_dmc() ? fmt::format("{}", time_step) : "";
}

std::string history_row(std::string_view time_step, const Averages& averages) {
  std::string row = fmt::format("{},{},{}", time_step, averages.blocks, averages.samples);
  for (const Estimate& estimate : averages.of) row += fmt::format(",{},{}", estimate.mean, estimate.error);
  return row + '\n';
}

Plot::Point energy_point(double x, const Averages& averages) {
  return {x, averages.of[kEnergy].mean, averages.of[kEnergy].error};
}

}  // namespace

std::string history_csv(const QmcResult& result) {
  std::string text = "time_step,blocks,samples";
  for (const std::string_view name : kPropertyNames) text += fmt::format(",{0},{0}_error", name);
  text += '\n';
  for (const SeriesResult& series : result.series)
    for (const Averages& averages : history_of(result.ledger, series))
      text += history_row(time_step_field(result, series.time_step), averages);
  return result.fit ? text + history_row("0", result) : text;
}

std::string blocks_csv(const QmcResult& result) {
  std::string text =
      "time_step,worker,first_block,blocks,samples,weight,energy,energy_squared,kinetic,potential,dipole_x,"
      "dipole_y,dipole_z,acceptance\n";
  for (const Ledger::Series& series : result.ledger.series())
    for (const auto& [stream, chain] : series.chains)
      for (const auto& [first, strides, sums] : chain.cells) {
        const auto block = double(series.block_strides);
        text += fmt::format("{},w{:016x},{},{},{},{}", time_step_field(result, series.time_step), stream,
                            double(first) / block, double(strides) / block, sums.samples, sums.weight);
        for (const double sum : {sums.energy, sums.energy_squared, sums.kinetic, sums.potential,
                                 sums.dipole[0], sums.dipole[1], sums.dipole[2], sums.acceptance})
          text += fmt::format(",{}", sum / sums.weight);
        text += '\n';
      }
  return text;
}

std::string convergence_svg(const QmcResult& result) {
  Plot plot{"Running mean and its standard error", "blocks", kEnergyLabel, {}};
  for (std::size_t index = 0; index < result.series.size(); ++index) {
    const std::string time_step = time_step_field(result, result.series[index].time_step);
    Plot::Series line{time_step.empty() ? "VMC" : "time step " + time_step, {}, Plot::Style::kBand, index};
    for (const Averages& averages : history_of(result.ledger, result.series[index], /*energy_only=*/true))
      line.points.push_back(energy_point(double(averages.blocks), averages));
    plot.series.push_back(std::move(line));
  }
  return to_svg(plot);
}

std::string extrapolation_svg(const QmcResult& result) {
  constexpr int kCurvePoints = 32;
  Plot::Series measured{"DMC", {}, Plot::Style::kMarkers, 0};
  for (const SeriesResult& series : result.series)
    measured.points.push_back(energy_point(series.time_step, series));
  Plot plot{"Extrapolation in the time step", "time step (1/hartree)", kEnergyLabel, {measured}};
  if (!result.fit) return to_svg(plot);
  Plot::Series curve{"fit", {}, Plot::Style::kDashedLine, 1};
  for (int point = 0; point <= kCurvePoints; ++point) {
    const double time_step = measured.points.back().x * point / kCurvePoints;
    curve.points.push_back({time_step, result.fit->at(time_step), 0});
  }
  plot.series.push_back(std::move(curve));
  plot.series.push_back({"limit", {energy_point(0, result)}, Plot::Style::kMarkers, 1});
  return to_svg(plot);
}

}  // namespace sigmaq
