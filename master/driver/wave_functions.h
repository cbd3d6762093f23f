#pragma once

#include "common/chemistry/states_in_parts.h"
#include "common/formats/trexio_orbitals.h"
#include "master/driver/hamiltonian.h"
#include "master/driver/request.h"

// Wave functions on their way into a calculation and out of it. Files cover all orbitals of the input. In
// memory they are over the active ones, and their origin is the active Hamiltonian. All throw InputError.
namespace sigmaq {

// Reads it if need be, and checks its electrons and orbitals. It keeps its rotation only if the Hamiltonian
// must be rotated to suit it. `name` is what messages call one that is in memory. A guess is for a space that
// may have brought a `rotation` already.
WaveFunction take_list(ListSource source, ListUse use, std::string_view name,
                       const ActiveHamiltonian& hamiltonian, const Monitor& monitor,
                       const std::vector<double>& rotation = {});

// The same for a guess that is better read in parts: see open_long_wave_function. Its parts leave out what
// lies outside the active space. The Hamiltonian must outlive it.
std::optional<StatesInParts> open_long_guess(const std::filesystem::path& path, ListUse use,
                                             const ActiveHamiltonian& hamiltonian, const Monitor& monitor,
                                             const std::vector<double>& rotation);

// The determinants of the input file itself.
WaveFunction own_list(const ActiveHamiltonian& hamiltonian);

StringList take_strings(StringSource source, Spin spin, const ActiveHamiltonian& hamiltonian);

// Writes states that suit the Hamiltonian, atomically, as TREXIO or in sigmaq's own format.
class WaveFunctionFile {
 public:
  // Checks that they could be written, so that no calculation is wasted.
  WaveFunctionFile(std::filesystem::path path, const ActiveHamiltonian& hamiltonian, bool may_be_rotated);

  // What writing takes beyond the wave function itself.
  MemoryUse memory_use() const;

  // A TREXIO file holds rotated states together with their own orbitals, whose system is then returned.
  std::optional<System> write(const StatesInParts& active) const;

 private:
  std::filesystem::path path_;
  const ActiveHamiltonian& hamiltonian_;
  bool may_write_orbitals_;
  TrexioBasis basis_;
  OrbitalFingerprint fingerprint_;
};

}  // namespace sigmaq
