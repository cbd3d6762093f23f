#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/chemistry/symmetry.h"
#include "common/chemistry/wave_function.h"
#include "common/jobs/executor.h"
#include "common/support/program.h"
#include "master/density/natural_orbitals.h"

namespace sigmaq {

class WaveFunctionDensities;
struct Problem;
struct Request;

// What --rdm and its options ask for.
struct DensityRequest {
  std::filesystem::path path;
  int order = 2;
  bool by_spin = false;
  bool has_transitions = false;
};

options::options_description density_options();
std::optional<DensityRequest> parse_density_request(const options::variables_map& given);

// Natural orbitals that the states are over, if any.
struct StateOrbitals {
  const NaturalOrbitals* rotation = nullptr;  // of the active orbitals
  const System* in_output = nullptr;          // the whole input in them, as --output holds it
};

// The --rdm of one command. The arguments must outlive it.
class DensityOutput {
 public:
  // Throws InputError for what could not be held or written, so that no solve is wasted. `request` has --rdm.
  DensityOutput(const Request& request, const System& as_read, const ActiveSpace& orbitals);

  // Whether `write` will use its executor.
  bool needs_executor() const { return wanted_.order == 2; }

  // Whether the index of a solve is worth keeping, and fits in `room` beside the matrices.
  bool can_use_index(std::size_t index_bytes, double room) const;

  // Call it after --output is written, which may be the same file. The states are over the orbitals of
  // `solved`: the active ones, or their `rotation`, which is undone unless the file is the --output.
  void write(const WaveFunction& states, const System& solved, const Symmetry& symmetry, Executor& executor,
             const std::function<bool()>& stop_requested, StateOrbitals natural = {}) const;

  // The same for the solution of a problem, whose space is then used again.
  void write(const WaveFunction& states, const Problem& problem, Executor& executor,
             const std::function<bool()>& stop_requested) const;

 private:
  void write_all(const WaveFunction& states, const System& solved,
                 const std::function<WaveFunctionDensities()>& prepare,
                 const std::function<bool()>& stop_requested, StateOrbitals natural) const;
  int dense_orbitals() const {
    return int(orbitals_.active.size() + (is_trexio_ ? orbitals_.frozen.size() : 0));
  }
  std::filesystem::path array_path(std::size_t bra, std::size_t ket, std::string_view name) const;
  std::vector<std::string_view> array_names() const;
  void check_trexio() const;
  void check_arrays() const;
  void check_no_clash(const std::filesystem::path& path) const;
  template <class TwoBody>
  void write_arrays(std::size_t bra, std::size_t ket, const DensityMatrices& one_particle,
                    const TwoBody& two_particle) const;
  void write_trexio(std::size_t state, const DensityMatrices& matrices, const WaveFunction& states,
                    const System& whole) const;
  bool joins_output() const;

  const Request& request_;
  const DensityRequest& wanted_;
  const System& as_read_;
  const ActiveSpace& orbitals_;
  bool is_trexio_;
};

// The lines of a text report for one state, counted from 0; nothing if the occupations were not found.
std::string occupation_lines(std::size_t state, const NaturalOccupations& occupations);

}  // namespace sigmaq
