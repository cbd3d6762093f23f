#pragma once

#include "common/selection/screening.h"
#include "master/selection/irrep_space.h"
#include "master/selection/selection_problem.h"

namespace sigmaq {

// What all perturbations in one set of orbitals share. With many orbitals the tables cost more than a small
// step.
struct PerturbationSetup {
  TermCounter counter;
  std::shared_ptr<const PerturbationTables> tables{};  // of this process, if they are kept
  bool may_keep_tables = true;
};

// Frees the memory that they take between steps. Returns whether there were any.
bool stop_keeping_tables(const SelectionProblem& problem);

// One step's perturbation of solved spaces, as one job.
class Perturber {
 public:
  struct Settings {
    double growth = 1;  // the factor by which the spaces are about to grow
    bool is_last = false;
  };

  Perturber(const SelectionProblem& problem, const SelectionGoal& goal, const Workplace& workplace,
            std::vector<IrrepSpace>& irrep_spaces, const Settings& settings);
  Perturber(const Perturber&) = delete;
  Perturber& operator=(const Perturber&) = delete;
  ~Perturber() { workplace_.executor.drop_worker(); }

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

  const SelectionGoal& goal_;
  const Workplace& workplace_;
  std::vector<IrrepSpace>& irrep_spaces_;
  Settings settings_;
  std::vector<Set> sets_;  // by space
};

}  // namespace sigmaq
