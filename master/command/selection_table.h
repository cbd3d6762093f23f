#pragma once

#include <string>

#include "master/selection/selection.h"

namespace sigmaq {

constexpr double kElectronVoltsInHartree = 27.211386245988;

std::string table_header();
std::string table_lines(const SelectionStep& step);

// The last step's PT2 and the extrapolation, a line for each state.
std::string estimate_lines(const Solution& solution, const SelectionHistory& selection);

// Energies against PT2, as SVG.
std::string convergence_plot(const SelectionHistory& selection, const std::string& title);

}  // namespace sigmaq
