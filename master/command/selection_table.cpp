#include "master/command/selection_table.h"

#include <fmt/format.h>

#include "common/support/plot.h"
#include "master/selection/extrapolation.h"

namespace sigmaq {
namespace {

// The first steps lie so far out that they would hide the last.
constexpr std::size_t kPlottedSteps = 6;

std::string error_text(double error) { return error == 0 ? "exact" : fmt::format("{:.1e}", error); }

std::string excitation_lines(const SelectionHistory& selection) {
  if (selection.states.size() < 2) return {};
  const auto columns = [](const std::optional<EnergyEstimate>& excitation) {
    if (!excitation) return fmt::format(" {:>20} {:>11}", "none", "-");
    return fmt::format(" {:>20.4f} {:>11}", kElectronVoltsInHartree * excitation->value,
                       error_text(kElectronVoltsInHartree * excitation->error));
  };
  std::string lines = fmt::format("\nexcitation energies / eV\n{:>5} {:>20} {:>11} {:>20} {:>11}\n", "state",
                                  "with PT2", "uncertainty", "extrapolated", "uncertainty");
  for (std::size_t k = 1; k < selection.states.size(); ++k)
    lines += fmt::format("{:>5}{}{}\n", k + 1, columns(selection.states[k].excitation_with_pt2),
                         columns(selection.states[k].excitation_in_full_ci));
  return lines;
}

}  // namespace

std::string table_header() {
  return fmt::format("{:>12} {:>5} {:>20} {:>14} {:>9} {:>18}\n", "determinants", "state", "energy / hartree",
                     "PT2", "error", "energy + PT2");
}

std::string table_lines(const SelectionStep& step) {
  std::string lines;
  for (std::size_t k = 0; k < step.states.size(); ++k) {
    const SelectionStep::State& state = step.states[k];
    lines += fmt::format("{:>12} {:>5} {:>20.10f} {:>14.10f} {:>9} {:>18.8f}\n",
                         k == 0 ? std::to_string(step.determinants) : "", k + 1, state.energy,
                         state.pt2.value, error_text(state.pt2.error), state.energy + state.pt2.value);
  }
  return lines;
}

std::string estimate_lines(const Solution& solution, const SelectionHistory& selection) {
  if (selection.states.empty()) return {};
  std::string lines = fmt::format("\n{:>5} {:>20} {:>9} {:>20} {:>11}\n", "state", "energy + PT2", "error",
                                  "extrapolated", "uncertainty");
  for (std::size_t k = 0; k < selection.states.size(); ++k) {
    const EnergyEstimate pt2 = selection.states[k].pt2;
    const std::optional<EnergyEstimate>& full_ci = selection.states[k].full_ci;
    lines +=
        fmt::format("{:>5} {:>20.10f} {:>9} {:>20} {:>11}\n", k + 1, solution.states[k].energy + pt2.value,
                    error_text(pt2.error), full_ci ? fmt::format("{:.10f}", full_ci->value) : "none",
                    full_ci ? error_text(full_ci->error) : "-");
  }
  for (std::size_t k = 0; k < selection.states.size(); ++k)
    if (!selection.states[k].full_ci)
      lines += fmt::format("state {} is not extrapolated: {}\n", k + 1, selection.states[k].why_no_full_ci);
  return lines + excitation_lines(selection);
}

std::string convergence_plot(const SelectionHistory& selection, const std::string& title) {
  Plot plot{title, "PT2 / hartree", "energy / hartree", {}};
  for (std::size_t k = 0; k < selection.states.size(); ++k) {
    const std::vector<SelectionStep::State> history = history_of(selection.steps, k);
    Plot::Series variational{fmt::format("state {}", k + 1), {}, Plot::Style::kMarkers, k};
    Plot::Series corrected{k == 0 ? "solid line: with PT2" : "", {}, Plot::Style::kBand, k};
    for (const SelectionStep::State& state :
         std::span(history).last(std::min(history.size(), kPlottedSteps))) {
      variational.points.push_back({state.pt2.value, state.energy});
      corrected.points.push_back({state.pt2.value, state.energy + state.pt2.value, state.pt2.error});
    }
    if (const auto& full_ci = selection.states[k].full_ci) {
      plot.series.push_back(
          {"", {variational.points.back(), {0, full_ci->value}}, Plot::Style::kDashedLine, k});
      variational.points.push_back({0, full_ci->value, full_ci->error});
    }
    plot.series.push_back(std::move(variational));
    plot.series.push_back(std::move(corrected));
  }
  return to_svg(plot);
}

}  // namespace sigmaq
