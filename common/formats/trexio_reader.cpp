#include "common/formats/trexio_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/formats/byte_stream.h"
#include "common/formats/distinct_determinants.h"
#include "common/formats/fields.h"
#include "common/formats/point_group.h"
#include "common/formats/shapes.h"
#include "common/formats/trexio_input.h"
#include "common/formats/trexio_text_list.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

// Arrays are read in pieces, so that memory follows what the file holds and not what it claims.
constexpr std::int64_t kTrexioPiece = 1 << 20;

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
  if (is_trexio_folder(file.name()) &&
      file.attempt(SIGMAQ_TREXIO(read_mo_2e_int_eri), total, &one, indices.data(), &value) == TREXIO_SUCCESS)
    throw InputError("{}: mo_2e_int.eri holds more than the {} integrals that it counts", file.name(), total);
}

double read_nuclear_repulsion(const TrexioFile& file, std::vector<std::string>& notes) {
  if (file.has(SIGMAQ_TREXIO(has_nucleus_repulsion))) return file.get(SIGMAQ_TREXIO(read_nucleus_repulsion));
  if (!file.has(SIGMAQ_TREXIO(has_nucleus_num))) {
    std::error_code absent;
    if (std::filesystem::file_size(file.name() + "/nucleus.txt", absent) != 0 && !absent)
      throw InputError("{}: nucleus.txt is truncated or damaged", file.name());
    notes.emplace_back("the file has no nuclei and no nucleus.repulsion, so the core energy is 0");
    return 0;
  }
  const int nuclei = file.get(SIGMAQ_TREXIO(read_nucleus_num));
  constexpr int kMostNuclei = 10'000;
  const bool is_periodic =
      file.has(SIGMAQ_TREXIO(has_pbc_periodic)) && file.get(SIGMAQ_TREXIO(read_pbc_periodic)) != 0;
  require_field(file,
                !is_periodic && nuclei > 0 && nuclei <= kMostNuclei &&
                    file.has(SIGMAQ_TREXIO(has_nucleus_charge)) && file.has(SIGMAQ_TREXIO(has_nucleus_coord)),
                "nucleus.repulsion");
  std::vector<double> charges(nuclei);
  std::vector<double> at(3 * charges.size());
  file.call(SIGMAQ_TREXIO(read_nucleus_charge), charges.data());
  file.call(SIGMAQ_TREXIO(read_nucleus_coord), at.data());
  double repulsion = 0;
  for (int a = 0; a < nuclei; ++a)
    for (int b = 0; b < a; ++b)
      if (charges[a] * charges[b] != 0)
        repulsion +=
            charges[a] * charges[b] /
            std::hypot(at[3 * a] - at[3 * b], at[3 * a + 1] - at[3 * b + 1], at[3 * a + 2] - at[3 * b + 2]);
  notes.emplace_back("the file has no nucleus.repulsion, so it is computed from the charges and coordinates");
  return repulsion;
}

DeterminantList read_determinant_list(const TrexioFile& file, int orbitals) {
  const std::int64_t total = file.get(SIGMAQ_TREXIO(read_determinant_num_64));
  if (is_trexio_folder(file.name())) {
    DeterminantList list = read_trexio_text_list(file.name(), orbitals);
    if (std::int64_t(list.size()) != total)
      throw InputError("{}: {} determinants are listed, but determinant.num is {}", file.name(), list.size(),
                       total);
    return list;
  }
  const std::size_t words = words_for(orbitals);
  DeterminantList list{StringList(orbitals), StringList(orbitals)};
  for (std::int64_t start = 0; start < total; start += kTrexioPiece) {
    std::int64_t count = std::min(kTrexioPiece, total - start);
    std::vector<Word> bits(2 * words * count);
    file.call(SIGMAQ_TREXIO(read_determinant_list), start, &count,
              reinterpret_cast<std::int64_t*>(bits.data()));
    for (std::size_t at = 0; at < bits.size(); at += 2 * words) {
      list.alpha.push_back({&bits[at], words});
      list.beta.push_back({&bits[at + words], words});
    }
  }
  return list;
}

std::vector<double> read_coefficients(const TrexioFile& file, const std::vector<std::size_t>& places,
                                      std::size_t distinct) {
  std::int64_t count = file.get(SIGMAQ_TREXIO(read_determinant_coefficient_size));
  if (count != std::ssize(places))
    throw InputError("{}: {} coefficients for {} determinants", file.name(), count, places.size());
  std::vector<double> listed(count);
  file.call(SIGMAQ_TREXIO(read_determinant_coefficient), 0, &count, listed.data());
  check_finite(file, listed, "determinant.coefficient");
  // An expansion of configuration state functions lists a determinant once for each that contains it.
  std::vector<double> coefficients(distinct);
  for (std::size_t i = 0; i < listed.size(); ++i) coefficients[places[i]] += listed[i];
  return coefficients;
}

WaveFunction read_states(const TrexioFile& file, int orbitals) {
  WaveFunction result;
  const bool has_list = file.has(SIGMAQ_TREXIO(has_determinant_list));
  require_field(file, has_list || !file.has(SIGMAQ_TREXIO(has_determinant_coefficient)),
                "determinant.list for its coefficients");
  if (!has_list) return result;
  result.determinants = read_determinant_list(file, orbitals);
  const std::vector<std::size_t> places = keep_distinct(result.determinants);
  // Files of version 2.3 and later count all states, but hold one. Some earlier ones do not count theirs.
  const int states = file.has(SIGMAQ_TREXIO(has_state_num)) ? file.get(SIGMAQ_TREXIO(read_state_num)) : 1000;
  for (int state = 0; state < std::max(states, 1); ++state) {
    if (state > 0) file.call(SIGMAQ_TREXIO(set_state), state);
    if (!file.has(SIGMAQ_TREXIO(has_determinant_coefficient))) break;
    result.states.push_back({std::numeric_limits<double>::quiet_NaN(),
                             read_coefficients(file, places, result.determinants.size())});
  }
  return result;
}

void read_orbital_classes(const TrexioFile& file, int orbitals, Input& input) {
  if (!file.has(SIGMAQ_TREXIO(has_mo_class))) return;
  const std::vector<std::string> classes = read_names(file, SIGMAQ_TREXIO(read_mo_class), orbitals);
  for (int p = 0; p < orbitals; ++p) {
    if (in_capitals(classes[p]) == "CORE") input.core_orbitals.push_back(p);
    if (in_capitals(classes[p]) == "DELETED") input.deleted_orbitals.push_back(p);
  }
}

// Touches every group that is read later, but no long array.
void rehearse(const TrexioFile& file) {
  ListedIntegrals listed;
  listed.orbitals = trexio_orbitals(file);
  file.has(SIGMAQ_TREXIO(has_state_num));
  file.has(SIGMAQ_TREXIO(has_determinant_num));
  file.has(SIGMAQ_TREXIO(has_determinant_list));
  file.has(SIGMAQ_TREXIO(has_determinant_coefficient));
  file.has(SIGMAQ_TREXIO(has_mo_2e_int_eri));
  trexio_electrons(file, listed.orbitals);
  read_one_body(file, listed);
  Input input;
  read_nuclear_repulsion(file, input.notes);
  if (file.has(SIGMAQ_TREXIO(has_mo_symmetry)))
    read_names(file, SIGMAQ_TREXIO(read_mo_symmetry), listed.orbitals);
  read_orbital_classes(file, listed.orbitals, input);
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
  const TrexioFile file = open_trexio(path, rehearse);
  Input input;
  System& system = input.system;
  ListedIntegrals listed;
  listed.file = file.name();
  listed.orbitals = trexio_orbitals(file);
  system.electrons = trexio_electrons(file, listed.orbitals);
  read_one_body(file, listed);
  read_two_body(file, memory, listed);
  listed.core = read_nuclear_repulsion(file, input.notes);
  check_finite(file, {&listed.core, 1}, "nucleus.repulsion");

  std::optional<IrrepLabels> group;
  if (file.has(SIGMAQ_TREXIO(has_mo_symmetry))) {
    const auto names = read_names(file, SIGMAQ_TREXIO(read_mo_symmetry), listed.orbitals);
    group = impose_point_group(readings_of_names(names), kIntegralNoise, listed);
    if (!group)
      input.notes.emplace_back("mo.symmetry is ignored: it is no subgroup of D2h that the integrals obey");
  }
  system.orbital_irreps = group ? group->labels : std::vector<int>(listed.orbitals);
  system.integrals = assemble_integrals(listed, input.notes);

  read_orbital_classes(file, listed.orbitals, input);
  input.wave_function = read_states(file, listed.orbitals);
  const Shape shape{listed.orbitals, system.electrons[kAlpha] + system.electrons[kBeta]};
  if (input.wave_function.determinants.size() != 0)
    check_determinants(file.name(), input.wave_function.determinants, {&shape, 1});
  input.format = fmt::format("TREXIO {}, {}, {}", std::filesystem::is_directory(path) ? "text" : "HDF5",
                             describe_permutations(system.integrals),
                             group ? "irreps " + group->convention : "no point group");
  return input;
}

WaveFunction read_trexio_wave_function(const std::filesystem::path& path) {
  const TrexioFile file = open_trexio(path, rehearse);
  return read_states(file, trexio_orbitals(file));
}

}  // namespace sigmaq
