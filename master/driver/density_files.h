#pragma once

#include "common/chemistry/states_in_parts.h"
#include "common/support/stopwatch.h"
#include "master/density/density_calculator.h"
#include "master/driver/destinations.h"
#include "master/driver/hamiltonian.h"
#include "master/driver/request.h"

namespace sigmaq {

// The files of density matrices that a request asks for. The arguments must outlive it.
class DensityFiles {
 public:
  // Throws InputError for what could not be held or written, so that no solve is wasted.
  DensityFiles(const Request& request, const ActiveHamiltonian& hamiltonian, Destinations& destinations,
               const Resources& resources);

  MemoryUse memory_use(const Problem& problem) const;

  // `solved` are the integrals over the states' own orbitals. Any rotation of those is undone, unless the
  // matrices join the file of the wave function and that has the rotated `system_in_output`.
  void write(const StatesInParts& states,
             const std::function<PackedDensities(std::size_t bra, std::size_t ket)>& find,
             const Integrals& solved, const std::optional<System>& system_in_output, const Stopwatch& clock,
             const Monitor& monitor) const;

 private:
  int dense_orbitals() const {
    return int(orbitals_.active.size() + (is_trexio_ ? orbitals_.frozen.size() : 0));
  }
  std::filesystem::path array_path(std::size_t bra, std::size_t ket, std::string_view name) const;
  std::vector<std::string_view> array_names() const;
  void check_trexio(Destinations& destinations) const;
  void check_arrays(Destinations& destinations) const;
  template <class TwoBody>
  void write_arrays(std::size_t bra, std::size_t ket, const DensityMatrices& one_particle,
                    const TwoBody& two_particle) const;
  void write_trexio(std::size_t state, const DensityMatrices& matrices, const StatesInParts& states,
                    const System& whole) const;
  bool joins_output() const;

  const Request& request_;
  const DensityRequest& wanted_;
  const ActiveHamiltonian& hamiltonian_;
  const System& as_read_;
  const ActiveSpace& orbitals_;
  bool is_trexio_;
};

}  // namespace sigmaq
