#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace sigmaq {

struct EnergyEstimate {
  double value = 0;
  double error = 0;  // one standard error
};

struct Measured {
  std::vector<double> values;  // by item, then by sum
  std::vector<double> costs;
};

// Estimates several sums over `items`, each to its wanted error, from a stratified sample. Items of like size
// should stand together, the largest first. No item is measured twice.
std::vector<EnergyEstimate> sample_sums(
    std::vector<std::uint32_t> items, std::span<const double> wanted_errors, std::uint64_t seed,
    const std::function<Measured(const std::vector<std::uint32_t>&)>& measure);

}  // namespace sigmaq
