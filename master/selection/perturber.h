#pragma once

#include "common/selection/screening.h"
#include "master/selection/irrep_space.h"

namespace sigmaq {

// One step's perturbation of solved spaces, as one job.
class Perturber {
 public:
  struct Settings {
    double growth = 1;  // the factor by which the spaces are about to grow
    bool is_last = false;
  };

  Perturber(const Problem& whole, const TermCounter& counter, const SelectionGoal& goal,
            const Workplace& workplace, std::vector<IrrepSpace>& irrep_spaces, const Settings& settings);

  // Fills the states' screened sums alone, from fewer terms than `screen` takes.
  void survey();

  // Fills each space's candidates and its states' screened sums, from the larger terms.
  void screen();

  // Fills the PT2 of the wanted states, from a sample unless the screened sums were exact.
  void complete_pt2();

 private:
  struct Set {
    TermCounts terms;
    bool is_mirrored;
    std::size_t batches;
    std::size_t longest_row = 1;
    bool has_exact_pt2 = false;
  };

  PassResult run(std::size_t irrep_space, const Screening& screening, std::size_t candidates) const;
  bool is_worth_an_exact_pass(std::size_t irrep_space, double terms) const;
  double wanted_error(double pt2) const;
  void sample_pt2(std::size_t irrep_space);

  const Problem& whole_;
  const SelectionGoal& goal_;
  const Workplace& workplace_;
  std::vector<IrrepSpace>& irrep_spaces_;
  Settings settings_;
  std::vector<Set> sets_;  // by space
};

}  // namespace sigmaq
