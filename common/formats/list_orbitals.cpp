#include "common/formats/list_orbitals.h"

#include "common/formats/fields.h"
#include "common/formats/trexio_input.h"
#include "common/formats/trexio_orbitals.h"
#include "common/formats/trexio_reader.h"

namespace sigmaq {

OrbitalFingerprint read_orbital_fingerprint(const std::filesystem::path& path) {
  if (!is_trexio(path)) return {};
  const TrexioFile file = open_trexio(path);
  const int orbitals = file.get(SIGMAQ_TREXIO(read_mo_num));
  if (orbitals < 1 || orbitals > kMostOrbitals) return {};
  TrexioFields found;
  for (const FieldFamily& family : {kCoefficientFields,
                                    kCoordinateField,
                                    {FieldFamily::kReal, "mo_num mo_num", "mo_1e_int_core_hamiltonian"},
                                    {FieldFamily::kName, "", "mo_type"}})
    read_fields(file, family, found);
  const std::vector<std::string>& type = found.names["mo_type"];
  return {.orbitals = std::uint32_t(orbitals),
          .one_body = std::move(found.reals["mo_1e_int_core_hamiltonian"]),
          .coefficients = std::move(found.reals["mo_coefficient"]),
          .nuclei = std::move(found.reals["nucleus_coord"]),
          .is_natural = !type.empty() && in_capitals(type.front()) == in_capitals(kNaturalType)};
}

}  // namespace sigmaq
