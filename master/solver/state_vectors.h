#pragma once

#include <span>
#include <vector>

#include "common/chemistry/space.h"
#include "common/chemistry/wave_function.h"

namespace sigmaq {

// Between wave functions, which list their determinants, and vectors over a sector.

// The parts of the states that lie in a sector, where they are not negligible.
std::vector<Vector> project_states(const WaveFunction& wave_function, const Space& part);

// The determinants with the largest coefficients, largest first, as a wave function of one state.
WaveFunction leading_determinants(const Space& unfolded, std::span<const double> x, std::size_t count);

struct LabelledVector {
  int label;
  double energy;
  Vector x;  // over the unfolded sector of that label
};

WaveFunction assemble_wave_function(const Space& space, const std::vector<int>& labels,
                                    std::vector<LabelledVector> states);

}  // namespace sigmaq
