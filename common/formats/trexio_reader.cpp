#include "common/formats/trexio_reader.h"

#include <algorithm>
#include <cmath>

#include "common/formats/active_block.h"
#include "common/formats/byte_stream.h"
#include "common/formats/fields.h"
#include "common/formats/integral_order.h"
#include "common/formats/point_group.h"
#include "common/formats/shapes.h"
#include "common/formats/spin_orbitals.h"
#include "common/formats/trexio_input.h"
#include "common/formats/trexio_states.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

int trexio_orbitals(const TrexioFile& file) {
  require_field(file, file.has(SIGMAQ_TREXIO(has_mo_num)), "molecular orbitals (mo.num)");
  const std::int64_t orbitals = file.get(SIGMAQ_TREXIO(read_mo_num_64));
  if (orbitals < 1 || orbitals > kMostOrbitals)
    throw InputError("{}: mo.num is {}, but there must be from 1 to {} orbitals", file.name(), orbitals,
                     kMostOrbitals);
  std::vector<std::int32_t> spins(orbitals);
  if (file.has(SIGMAQ_TREXIO(has_mo_spin))) file.call(SIGMAQ_TREXIO(read_mo_spin), spins.data());
  if (std::ranges::count(spins, spins[0]) != orbitals)
    throw InputError("{}: mo.spin marks unrestricted orbitals, which are read from an FCIDUMP only",
                     file.name());
  return int(orbitals);
}

void read_one_body(const TrexioFile& file, ListedIntegrals& listed) {
  const int n = listed.orbitals;
  std::vector<double> h(std::size_t(n) * n);
  const auto add = [&](auto has, auto read) {
    if (!file.has(has)) return false;
    std::vector<double> term(h.size());
    file.call(read, term.data());
    std::ranges::transform(h, term, h.begin(), std::plus());
    return true;
  };
  add(SIGMAQ_TREXIO(has_mo_1e_int_core_hamiltonian_im), SIGMAQ_TREXIO(read_mo_1e_int_core_hamiltonian_im));
  add(SIGMAQ_TREXIO(has_mo_1e_int_kinetic_im), SIGMAQ_TREXIO(read_mo_1e_int_kinetic_im));
  if (std::ranges::any_of(h, [](double value) { return std::abs(value) > 1e-10; }))
    throw InputError("{}: the integrals are complex, and only real ones are supported", file.name());
  std::ranges::fill(h, 0);
  if (!add(SIGMAQ_TREXIO(has_mo_1e_int_core_hamiltonian), SIGMAQ_TREXIO(read_mo_1e_int_core_hamiltonian))) {
    const bool has_terms =
        add(SIGMAQ_TREXIO(has_mo_1e_int_kinetic), SIGMAQ_TREXIO(read_mo_1e_int_kinetic)) &&
        add(SIGMAQ_TREXIO(has_mo_1e_int_potential_n_e), SIGMAQ_TREXIO(read_mo_1e_int_potential_n_e));
    require_field(file, has_terms,
                  "one-electron integrals over molecular orbitals (mo_1e_int.core_hamiltonian)");
    const bool has_ecp = add(SIGMAQ_TREXIO(has_mo_1e_int_ecp), SIGMAQ_TREXIO(read_mo_1e_int_ecp));
    require_field(file, has_ecp || !file.has(SIGMAQ_TREXIO(has_ecp_num)),
                  "mo_1e_int.ecp for its pseudopotentials");
  }
  check_finite(file, h, "mo_1e_int");
  for (int place = 0; place < n * n; ++place)
    if (h[place] != 0) listed.one_body.push_back({place / n, place % n, h[place]});
}

void read_two_body(const TrexioFile& file, std::size_t memory, ListedIntegrals& listed) {
  require_field(file, file.has(SIGMAQ_TREXIO(has_mo_2e_int_eri)),
                "two-electron integrals over molecular orbitals (mo_2e_int.eri)");
  const std::int64_t total = std::max<std::int64_t>(0, file.get(SIGMAQ_TREXIO(read_mo_2e_int_eri_size)));
  check_integrals_fit(listed, total, memory);
  listed.two_body.reserve(total);
  for (std::int64_t start = 0; start < total; start += kTrexioPiece) {
    std::int64_t count = std::min(kTrexioPiece, total - start);
    std::vector<std::int32_t> indices(4 * count);
    std::vector<double> values(count);
    file.call(SIGMAQ_TREXIO(read_mo_2e_int_eri), start, &count, indices.data(), values.data());
    check_finite(file, values, "mo_2e_int.eri");
    for (const std::int32_t index : indices)
      if (index < 0 || index >= listed.orbitals)
        throw InputError("{}: mo_2e_int.eri has the index {}, but indices run from 0 to {}", file.name(),
                         index, listed.orbitals - 1);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto index = [&](int k) { return std::uint16_t(indices[4 * i + k]); };
      listed.two_body.push_back({index(0), index(2), index(1), index(3), values[i]});  // <pr|qs> is (pq|rs)
    }
  }
  // The text back end keeps the count in a file of its own.
  std::int64_t one = 1;
  std::array<std::int32_t, 4> indices{};
  double value = 0;
  if (file.is_text() &&
      file.attempt(SIGMAQ_TREXIO(read_mo_2e_int_eri), total, &one, indices.data(), &value) == TREXIO_SUCCESS)
    throw InputError("{}: mo_2e_int.eri holds more than the {} integrals that it counts", file.name(), total);
}

void settle_integral_order(const TrexioFile& file, bool is_molecule, ListedIntegrals& listed,
                           std::vector<std::string>& notes) {
  const IntegralOrder order = find_integral_order(listed, is_molecule);
  if (order == IntegralOrder::kSwapped) {
    swap_middle_indices(listed.two_body);
    notes.emplace_back("mo_2e_int.eri is read in chemists' order, as its values do not fit TREXIO's");
  }
  if (order == IntegralOrder::kUnclear && !is_written_by(file, "SIGMAQ") &&
      !read_state_group(file).is_from_sigmaq())
    throw InputError(
        "{}: mo_2e_int.eri may be in chemists' order, as exchange exceeds repulsion in TREXIO's; to settle "
        "it, "
        "list every permutation of the indices, zeros too",
        file.name());
}

struct Nuclei {
  std::vector<double> charges;  // empty if the file lacks them or their places
  double repulsion = 0;
  bool is_periodic = false;
};

Nuclei read_charges(const TrexioFile& file) {
  constexpr int kMostNuclei = 10'000;
  Nuclei nuclei;
  nuclei.is_periodic =
      file.has(SIGMAQ_TREXIO(has_pbc_periodic)) && file.get(SIGMAQ_TREXIO(read_pbc_periodic)) != 0;
  const int count = file.has(SIGMAQ_TREXIO(has_nucleus_num)) ? file.get(SIGMAQ_TREXIO(read_nucleus_num)) : 0;
  if (count < 1 || count > kMostNuclei || !file.has(SIGMAQ_TREXIO(has_nucleus_charge)) ||
      !file.has(SIGMAQ_TREXIO(has_nucleus_coord)))
    return nuclei;
  std::vector<double>& charges = nuclei.charges;
  charges.resize(count);
  std::vector<double> at(3 * charges.size());
  file.call(SIGMAQ_TREXIO(read_nucleus_charge), charges.data());
  file.call(SIGMAQ_TREXIO(read_nucleus_coord), at.data());
  for (int a = 0; a < count; ++a)
    for (int b = 0; b < a; ++b)
      if (charges[a] * charges[b] != 0)
        nuclei.repulsion +=
            charges[a] * charges[b] /
            std::hypot(at[3 * a] - at[3 * b], at[3 * a + 1] - at[3 * b + 1], at[3 * a + 2] - at[3 * b + 2]);
  return nuclei;
}

double read_core_energy(const TrexioFile& file, const Nuclei& nuclei, std::vector<std::string>& notes) {
  if (file.has(SIGMAQ_TREXIO(has_nucleus_repulsion))) return file.get(SIGMAQ_TREXIO(read_nucleus_repulsion));
  if (!file.has(SIGMAQ_TREXIO(has_nucleus_num))) {
    std::error_code absent;
    if (std::filesystem::file_size(file.name() + "/nucleus.txt", absent) != 0 && !absent)
      throw InputError("{}: nucleus.txt is truncated or damaged", file.name());
    notes.emplace_back("the file has no nuclei and no nucleus.repulsion, so the core energy is 0");
    return 0;
  }
  require_field(file, !nuclei.is_periodic && !nuclei.charges.empty(), "nucleus.repulsion");
  notes.emplace_back("the file has no nucleus.repulsion, so it is computed from the charges and coordinates");
  return nuclei.repulsion;
}

OrbitalContext read_context(const TrexioFile& file, const Nuclei& nuclei, int orbitals) {
  OrbitalContext context;
  context.is_molecule = file.has(SIGMAQ_TREXIO(has_basis_shell_num)) ||
                        std::ranges::any_of(nuclei.charges, [](double charge) { return charge > 0; });
  if (file.has(SIGMAQ_TREXIO(has_mo_class)))
    context.classes = read_names(file, SIGMAQ_TREXIO(read_mo_class), orbitals);
  context.classes.resize(orbitals);
  std::ranges::transform(context.classes, context.classes.begin(), in_capitals);
  // Beside pseudopotentials, the charges may include their cores.
  if (!nuclei.is_periodic)
    context.least_repulsion = file.has(SIGMAQ_TREXIO(has_ecp_num)) ? 0 : nuclei.repulsion;
  return context;
}

}  // namespace

bool is_trexio_folder(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path / "metadata.txt", absent);
}

bool is_trexio(const std::filesystem::path& path) {
  std::error_code absent;
  return path != "-" && (is_trexio_folder(path) || (std::filesystem::is_regular_file(path, absent) &&
                                                    ByteStream(path).starts_with(kHdf5Magic)));
}

Input read_trexio(const std::filesystem::path& path, std::size_t memory) {
  const TrexioFile file = open_trexio(path);
  Input input;
  System& system = input.system;
  ListedIntegrals listed;
  listed.file = file.name();
  listed.orbitals = trexio_orbitals(file);
  system.electrons = trexio_electrons(file, listed.orbitals);
  read_one_body(file, listed);
  read_two_body(file, memory, listed);
  const Nuclei nuclei = read_charges(file);
  listed.core = read_core_energy(file, nuclei, input.notes);
  check_finite(file, {&listed.core, 1}, "nucleus.repulsion");
  const OrbitalContext context = read_context(file, nuclei, listed.orbitals);
  settle_integral_order(file, context.is_molecule, listed, input.notes);

  std::optional<IrrepLabels> group;
  if (file.has(SIGMAQ_TREXIO(has_mo_symmetry))) {
    const auto names = read_names(file, SIGMAQ_TREXIO(read_mo_symmetry), listed.orbitals);
    group = impose_point_group(readings_of_names(names), kIntegralNoise, listed);
    if (!group)
      input.notes.emplace_back("mo.symmetry is ignored: it is no subgroup of D2h that the integrals obey");
  }
  system.orbital_irreps = group ? group->labels : std::vector<int>(listed.orbitals);
  system.integrals = assemble_integrals(listed, input.notes);
  // As in an output of sigmaq 0.2.0 for an FCIDUMP over spin orbitals.
  if (std::ranges::min(system.electrons) == 0 && shows_spin_orbitals(listed, system))
    treat_as_spin_orbitals(input);

  input.wave_function = read_trexio_states(file, listed.orbitals, input.notes);
  const Shape shape{listed.orbitals, system.electrons[kAlpha] + system.electrons[kBeta]};
  if (input.wave_function.determinants.size() != 0)
    check_determinants(file.name(), input.wave_function.determinants, {&shape, 1});
  classify_orbitals(listed, context, input);
  input.format = fmt::format("TREXIO {}, {}, {}", file.is_text() ? "text" : "HDF5",
                             describe_permutations(system.integrals),
                             group ? "irreps " + group->convention : "no point group");
  return input;
}

WaveFunction read_trexio_wave_function(const std::filesystem::path& path, std::vector<std::string>* notes) {
  const TrexioFile file = open_trexio(path);
  std::vector<std::string> unwanted;
  return read_trexio_states(file, trexio_orbitals(file), notes != nullptr ? *notes : unwanted);
}

}  // namespace sigmaq
