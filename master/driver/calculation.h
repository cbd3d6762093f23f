#pragma once

#include "master/driver/density_files.h"
#include "master/driver/machines.h"
#include "master/driver/wave_functions.h"

namespace sigmaq {

struct Result {
  Solution solution;  // its wave function is over the active orbitals, and carries any rotation of them
  std::optional<SelectionHistory> selection{};
  double seconds = 0;  // since the Run began

  // What the determinants are over, such as "as given" or "natural".
  std::string orbitals() const;

  // A selection that ran out of memory has not converged, but its last space is solved in full.
  bool is_worth_keeping() const { return solution.converged() || (selection && selection->is_cut_short); }
};

// A solve or a selection, from its request to its files.
class Calculation {
 public:
  // Reads the request's lists and checks all that can be checked, so that no work is wasted. The files of
  // density matrices are claimed from `destinations`. The run must outlive it. Throws InputError.
  Calculation(ActiveHamiltonian hamiltonian, Request request, Run& run, Destinations destinations = {});
  Calculation(const Calculation&) = delete;
  Calculation& operator=(const Calculation&) = delete;

  const ActiveHamiltonian& hamiltonian() const { return hamiltonian_; }
  const std::string& space_name() const { return space_name_; }
  // For a selection, that of the space that it starts from.
  const Problem& problem() const { return problem_; }
  // It covers what reading has taken too.
  MemoryPlan memory_plan() const;

  // Once only. Throws InputError if it does not fit the memory. A stop gives a result that has not converged.
  Result run(const std::function<void(const SelectionStep&)>& show_step = [](const SelectionStep&) {});

  // Each writes the files that were asked for, if any. The wave function comes first, as the density matrices
  // may join its file.
  void write_wave_function(const Result& result);
  void write_densities(Result& result);

 private:
  SpaceChoice choose_space(StateChoice& states);
  SpaceChoice choose_strings(StateChoice& states);
  void take_guess();
  void require_irreps_to_choose_from() const;
  void prepare_output(const std::filesystem::path& path);
  MemoryUse afterwards() const;
  WaveFunction start_of_selection();
  StatesInParts states_of_result(const Result& result) const;
  void name_irreps(Solution& solution) const;
  Result run_solve();
  Result run_selection(const std::function<void(const SelectionStep&)>& show_step);

  ActiveHamiltonian hamiltonian_;
  Request request_;
  Run& run_;
  std::string space_name_;
  std::shared_ptr<WaveFunction> list_;
  std::shared_ptr<WaveFunction> guess_;
  std::optional<StatesInParts> long_guess_;  // in its place
  std::vector<double> rotation_;             // of the active orbitals, that the space or the start is over
  Problem problem_;
  std::optional<WaveFunctionFile> output_;
  std::optional<DensityFiles> density_files_;
  std::optional<System> system_in_output_;  // if that file has orbitals of its own
};

}  // namespace sigmaq
