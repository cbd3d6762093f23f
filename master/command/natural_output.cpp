#include "master/command/natural_output.h"

#include <cmath>
#include <set>

#include "common/formats/trexio_reader.h"
#include "common/support/errors.h"

namespace sigmaq {

TrexioBasis prepare_natural_output(const Request& request, const Loaded& loaded) {
  // The rotation is dense over all orbitals, and the new integrals are held up to three times.
  const System& system = loaded.input.system;
  const double n = system.integrals.orbitals;
  const auto irreps = double(std::set(system.orbital_irreps.begin(), system.orbital_irreps.end()).size());
  const double needed = std::pow(n * (n + 1) / 2, 2) * std::max(8 + 8 / irreps, 24 / irreps);
  if (needed > double(request.resources.memory))
    throw InputError(
        "--output needs {} of memory to rotate the integrals of all {} orbitals, and {} are allowed",
        format_bytes(needed), n, format_bytes(double(request.resources.memory)));
  return is_trexio(request.input) ? read_trexio_basis(request.input) : TrexioBasis();
}

NaturalInput natural_input(const Loaded& loaded, const TrexioBasis& basis, const NaturalOrbitals& active) {
  const std::size_t n = loaded.orbitals.all_orbitals;
  NaturalOrbitals all{{}, std::vector<double>(n * n), {}};
  for (std::size_t p = 0; p < n; ++p) all.coefficients[p * n + p] = 1;
  auto value = active.coefficients.begin();
  for (const int p : loaded.orbitals.active)
    for (const int k : loaded.orbitals.active) all.coefficients[p * n + k] = *value++;
  return {rotate(loaded.input.system, all), std::move(all.coefficients), loaded.orbitals, basis};
}

}  // namespace sigmaq
