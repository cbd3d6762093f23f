#include "master/api/call.h"
#include "master/api/determinants.h"
#include "master/density/density_calculator.h"
#include "master/density/natural_orbitals.h"

namespace sigmaq::api {

Densities densities(const WaveFunction& wave_function, std::size_t bra, std::size_t ket, int order,
                    const Machines& machines) {
  return reporting_bad_input([&] {
    Call call(machines);
    const Workplace& workplace = call.run().workplace();
    const Determinants& given = wave_function.determinants;
    const auto& states = wave_function.coefficients;
    call.run().expect_work(double(given.size()));
    check_wave_function(wave_function);
    if (std::max(bra, ket) >= states.size())
      throw InputError("there is no state {}: the wave function has {}", std::max(bra, ket), states.size());
    const Symmetry symmetry = wave_function.orbital_labels.empty()
                                  ? no_symmetry(given.orbitals)
                                  : with_labels(wave_function.orbital_labels);
    DensityMatrices found =
        given.is_product
            ? densities_of_product({strings_of(given, kAlpha), strings_of(given, kBeta)}, symmetry,
                                   states[bra], states[ket], order, workplace)
            : WaveFunctionDensities(listed(wave_function), symmetry, workplace).between(bra, ket, order);
    if (!given.rotation.empty()) found = in_old_orbitals(std::move(found), origin_of(given).rotation);
    return Densities{found.orbitals, std::move(found.one_body), std::move(found.two_body)};
  });
}

}  // namespace sigmaq::api
