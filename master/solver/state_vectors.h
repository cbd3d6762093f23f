#pragma once

#include <span>
#include <vector>

#include "common/chemistry/space.h"
#include "common/chemistry/wave_function.h"

namespace sigmaq {

// Between wave functions, which list their determinants, and vectors over a sector.

double dot(std::span<const double> x, std::span<const double> y);

// A wave function's determinants, looked up once in a space. The wave function must outlive it.
class Guess {
 public:
  Guess(const WaveFunction& wave_function, const Space& space);

  // The parts of its states that lie in a sector of that space, where they are not negligible.
  std::vector<Vector> project_on(const Space& part) const;

 private:
  const WaveFunction& wave_function_;
  LargeVector<Determinant> determinants_;
  std::vector<std::vector<std::size_t>> by_label_;  // those whose strings the space has
};

// The determinants with the largest coefficients, largest first, as a wave function of one state.
WaveFunction leading_determinants(const Space& unfolded, std::span<const double> x, std::size_t count);

struct LabelledVector {
  int label;
  double energy;
  Vector x;  // over the unfolded sector of that label
};

WaveFunction assemble_wave_function(const Space& space, const std::vector<int>& labels,
                                    std::vector<LabelledVector> states);

// Adds the determinants of those labels that the wave function lacks, with zero coefficients.
void fill_out(WaveFunction& wave_function, const Space& space, const std::vector<int>& labels);

}  // namespace sigmaq
