#pragma once

#include <functional>
#include <span>
#include <vector>

#include "common/chemistry/low_functions.h"
#include "common/chemistry/wave_function.h"

namespace sigmaq {

// Between wave functions, which list their determinants, and vectors over a sector.

double dot(std::span<const double> x, std::span<const double> y);

inline double squared_norm_of(const WaveFunction::State& state) {
  return dot(state.coefficients, state.coefficients);
}

// Whether a guess has too little in a sector to start from.
bool is_negligible(double squared_norm_of_part, double squared_norm);

// A wave function's determinants, looked up once in a space, whose M_s may be another. The wave function must
// outlive it.
class Guess {
 public:
  Guess(const WaveFunction& wave_function, const Space& space);

  // The parts of its states that lie in a sector of that space, where they are not negligible.
  std::vector<Vector> project_on(const Space& part) const;

  // The same for a few functions at a time.
  bool reaches(const Space& part) const;
  Vector part_of(std::size_t state, const Space& part, Interval functions) const;
  // The same as terms, which add up.
  void for_each_term(std::size_t state, const Space& part,
                     const std::function<void(std::size_t function, double)>& add) const;

 private:
  template <class Add>
  void add_terms(std::size_t determinant, double coefficient, const Space& part, const Add& add) const;
  const WaveFunction& wave_function_;
  bool has_same_spin_;
  LargeVector<Determinant> determinants_;  // if it has the same M_s
  LargeVector<std::uint8_t> labels_;
};

// One state, of some coefficients with their places.
WaveFunction as_wave_function(const Space& unfolded, const std::vector<KeyedFunction>& coefficients);

struct LabelledVector {
  int label;
  double energy;
  Vector x;  // over the unfolded sector of that label
};

// Over the determinants with those labels. It asks for one state at a time.
WaveFunction assemble_wave_function(const Space& space, const std::vector<int>& labels, std::size_t states,
                                    const std::function<LabelledVector(std::size_t)>& state);

// The part of a wave function that lies in one label of a space, over all determinants of that label.
WaveFunction moved_into(const Space& space, int label, const Guess& states);

// Adds the determinants of those labels that the wave function lacks, with zero coefficients.
void fill_out(WaveFunction& wave_function, const Space& space, const std::vector<int>& labels);

}  // namespace sigmaq
