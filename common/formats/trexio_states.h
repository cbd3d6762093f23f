#pragma once

#include <optional>

#include "common/chemistry/wave_function.h"
#include "common/formats/trexio_raw.h"

// The determinants and states of TREXIO files. Release 2.2 keeps all states in one file. Later ones give each
// a file, and the first names the others.
namespace sigmaq {

struct StateGroup {
  std::size_t count = 0;  // 0 if the file does not say
  std::size_t id = 0;     // of the state in determinant.coefficient, from 0
  std::optional<double> energy{};
  std::vector<std::string> labels{};  // these two by state, or empty
  std::vector<std::string> file_names{};

  // sigmaq labels the states that it writes with their energies.
  static std::string label_for(double energy);
  bool is_from_sigmaq() const;
};

// Throws InputError.
StateGroup read_state_group(const TrexioFile& file);
std::vector<RawField> fields_of(const StateGroup& group);

// From either layout. A note says why, if the file counts more states. Throws InputError.
WaveFunction read_trexio_states(const TrexioFile& file, int orbitals, std::vector<std::string>& notes);

}  // namespace sigmaq
