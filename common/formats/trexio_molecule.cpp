#include "common/formats/trexio_molecule.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "common/formats/fields.h"
#include "common/formats/trexio_fields.h"
#include "common/formats/trexio_input.h"
#include "common/formats/trexio_states.h"
#include "common/qmc/basis.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr int kMostCentres = 2'000;
constexpr int kMostFunctions = 8'000;
constexpr int kMostPrimitives = 200'000;

template <class T>
struct TrexioArray {
  TrexioFunction<trexio_exit_code(trexio_t*)> has;
  TrexioFunction<trexio_exit_code(trexio_t*, T*)> read;
  const char* name;
};
#define SIGMAQ_FIELD(T, group, name)                                                         \
  (TrexioArray<T>{SIGMAQ_TREXIO(has_##group##_##name), SIGMAQ_TREXIO(read_##group##_##name), \
                  #group "." #name})

// Empty if the file lacks the field.
template <class T>
std::vector<T> optional_array(const TrexioFile& file, const TrexioArray<T>& field, std::size_t size) {
  if (!file.has(field.has)) return {};
  std::vector<T> values(size);
  file.call(field.read, values.data());
  if constexpr (std::is_same_v<T, double>) check_finite(file, values, field.name);
  return values;
}

template <class T>
std::vector<T> required_array(const TrexioFile& file, const TrexioArray<T>& field, std::size_t size) {
  require_field(file, file.has(field.has), field.name);
  return optional_array(file, field, size);
}

std::vector<double> factors_or_ones(const TrexioFile& file, const TrexioArray<double>& field,
                                    std::size_t size) {
  std::vector<double> factors = optional_array(file, field, size);
  factors.resize(size, 1);
  return factors;
}

int read_count(const TrexioFile& file, const TrexioArray<int>& field, int most) {
  const int count = required_array(file, field, 1)[0];
  if (count < 1 || count > most)
    throw InputError("{}: {} is {}, but it must be from 1 to {}", file.name(), field.name, count, most);
  return count;
}

std::vector<int> read_indices(const TrexioFile& file, const TrexioArray<int>& field, std::size_t size,
                              int end) {
  std::vector<int> indices = required_array(file, field, size);
  for (const int index : indices)
    if (index < 0 || index >= end)
      throw InputError("{}: {} holds {}, but it runs from 0 to {}", file.name(), field.name, index, end - 1);
  return indices;
}

void refuse_other_kinds(const TrexioFile& file) {
  const std::vector<int> periodic = optional_array(file, SIGMAQ_FIELD(int, pbc, periodic), 1);
  if (periodic.empty() ? file.has(SIGMAQ_TREXIO(has_cell_a)) : periodic[0] != 0)
    throw InputError("{}: the system is periodic, and QMC takes molecules only", file.name());
  if (file.has(SIGMAQ_TREXIO(has_basis_type))) {
    std::array<char, 256> type{};
    file.call(SIGMAQ_TREXIO(read_basis_type), type.data(), type.size() - 1);
    if (!in_capitals(type.data()).starts_with("GAUSS"))
      throw InputError("{}: the basis set is of the type {}, and QMC takes Gaussians only", file.name(),
                       excerpt(type.data()));
  }
  if (!file.has(SIGMAQ_TREXIO(has_basis_shell_num)))
    throw InputError(
        "{}: the TREXIO file has no basis set (basis.shell_num); name the file that has it, and give "
        "determinants from elsewhere to {}",
        file.name(), Setting{"wave_function"});
}

int atomic_number(std::string label) {
  std::erase_if(label, [](unsigned char c) { return std::isalpha(c) == 0; });
  std::istringstream symbols(
      "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr "
      "Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb "
      "Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr");
  std::string symbol;
  for (int number = 1; symbols >> symbol; ++number)
    if (in_capitals(symbol) == in_capitals(label)) return number;
  return -1;
}

// The charge should be that of the ion, but the label shows where a writer has left the core in it.
void remove_cores(const TrexioFile& file, TrexioMolecule& molecule) {
  const int count = int(molecule.nuclei.size());
  std::vector<int> cores = optional_array(file, SIGMAQ_FIELD(int, ecp, z_core), count);
  cores.resize(count);
  std::vector<std::string> labels(count);
  if (file.has(SIGMAQ_TREXIO(has_nucleus_label)))
    labels = read_names(file, SIGMAQ_TREXIO(read_nucleus_label), count);
  bool has_removed = false;
  for (int a = 0; a < count; ++a) {
    qmc::Nucleus& nucleus = molecule.nuclei[a];
    const int number = atomic_number(labels[a]);
    const bool lacks_core = cores[a] > 0 || nucleus.charge <= number - 2;
    if (lacks_core && nucleus.charge > 0 && nucleus.pseudopotential.empty())
      throw InputError("{}: nucleus {} ({}, charge {}) lacks core electrons, but has no pseudopotential",
                       file.name(), a + 1, excerpt(labels[a]), nucleus.charge);
    if (cores[a] <= 0 || nucleus.charge != number) continue;
    nucleus.charge -= cores[a];
    has_removed = true;
  }
  if (has_removed)
    molecule.notes.emplace_back("nucleus.charge includes the cores, so ecp.z_core is subtracted");
}

void read_pseudopotentials(const TrexioFile& file, std::vector<qmc::Nucleus>& nuclei) {
  if (!file.has(SIGMAQ_TREXIO(has_ecp_num)) || file.get(SIGMAQ_TREXIO(read_ecp_num)) == 0) return;
  const int count = read_count(file, SIGMAQ_FIELD(int, ecp, num), kMostPrimitives);
  const auto local = required_array(file, SIGMAQ_FIELD(int, ecp, max_ang_mom_plus_1), nuclei.size());
  const auto owners = read_indices(file, SIGMAQ_FIELD(int, ecp, nucleus_index), count, int(nuclei.size()));
  const auto channels = required_array(file, SIGMAQ_FIELD(int, ecp, ang_mom), count);
  const auto powers = required_array(file, SIGMAQ_FIELD(int, ecp, power), count);
  const auto coefficients = required_array(file, SIGMAQ_FIELD(double, ecp, coefficient), count);
  const auto exponents = required_array(file, SIGMAQ_FIELD(double, ecp, exponent), count);
  std::map<int, int> terms_by_power;
  for (int k = 0; k < count; ++k) {
    if (coefficients[k] == 0) continue;  // writers fill unused channels with these
    if (channels[k] < 0 || channels[k] > local[owners[k]])
      throw InputError("{}: ecp.ang_mom holds {} for nucleus {}, whose ecp.max_ang_mom_plus_1 is {}",
                       file.name(), channels[k], owners[k] + 1, local[owners[k]]);
    nuclei[owners[k]].pseudopotential.push_back(
        {channels[k] == local[owners[k]] ? qmc::kLocalChannel : channels[k], powers[k], coefficients[k],
         exponents[k]});
    ++terms_by_power[powers[k]];
  }
  // Published sets have r only beside 1/r, and fewer terms with r² than with no power.
  if (terms_by_power[-2] + terms_by_power[-1] == 0 &&
      (terms_by_power[1] > 0 || terms_by_power[2] > terms_by_power[0]))
    throw InputError("{}: ecp.power seems to hold the n of r^(n-2), but TREXIO asks for the power itself",
                     file.name());
}

void read_nuclei(const TrexioFile& file, TrexioMolecule& molecule) {
  const std::size_t count = read_count(file, SIGMAQ_FIELD(int, nucleus, num), kMostCentres);
  const auto charges = required_array(file, SIGMAQ_FIELD(double, nucleus, charge), count);
  const auto at = required_array(file, SIGMAQ_FIELD(double, nucleus, coord), 3 * count);
  for (std::size_t a = 0; a < count; ++a)
    molecule.nuclei.push_back({{at[3 * a], at[3 * a + 1], at[3 * a + 2]}, charges[a], {}});
  read_pseudopotentials(file, molecule.nuclei);
  remove_cores(file, molecule);
}

void read_shells(const TrexioFile& file, TrexioMolecule& molecule) {
  const int count = read_count(file, SIGMAQ_FIELD(int, basis, shell_num), kMostFunctions);
  const auto owners =
      read_indices(file, SIGMAQ_FIELD(int, basis, nucleus_index), count, int(molecule.nuclei.size()));
  const auto degrees = required_array(file, SIGMAQ_FIELD(int, basis, shell_ang_mom), count);
  for (int s = 0; s < count; ++s) {
    if (degrees[s] < 0 || degrees[s] > qmc::kHighestShell)
      throw InputError("{}: shell {} has l = {}, but only s to g functions are supported", file.name(), s + 1,
                       degrees[s]);
    molecule.shells.push_back({owners[s], degrees[s], {}});
  }
  const int primitives = read_count(file, SIGMAQ_FIELD(int, basis, prim_num), kMostPrimitives);
  const auto shells = read_indices(file, SIGMAQ_FIELD(int, basis, shell_index), primitives, count);
  const auto exponents = required_array(file, SIGMAQ_FIELD(double, basis, exponent), primitives);
  const auto coefficients = required_array(file, SIGMAQ_FIELD(double, basis, coefficient), primitives);
  const auto factors = factors_or_ones(file, SIGMAQ_FIELD(double, basis, prim_factor), primitives);
  for (int k = 0; k < primitives; ++k)
    molecule.shells[shells[k]].primitives.push_back({exponents[k], factors[k] * coefficients[k]});
}

// trexio_tools writes l or -l as the power of r when it converts between Cartesian and spherical functions,
// and leaves them plain Gaussians. Only the orbitals can tell such a file from one that means it.
void read_later_factors(const TrexioFile& file, TrexioMolecule& molecule) {
  const auto is_set = [](double value) { return value != 0; };
  for (const std::string field : kLaterPrimitiveFields)
    if (std::ranges::any_of(read_raw_numbers(file, field), is_set))
      throw InputError("{}: basis.{} is not 0, and QMC takes plain Gaussians only", file.name(),
                       field.substr(field.find('_') + 1));
  const std::vector<double> powers = read_raw_numbers(file, kRadialPowerField);
  const auto is_degree_times = [&](int sign) {
    return std::ranges::equal(powers, molecule.shells, [&](double power, const qmc::Shell& shell) {
      return power == sign * shell.degree;
    });
  };
  molecule.has_radial_powers = std::ranges::any_of(powers, is_set);
  if (molecule.has_radial_powers && !is_degree_times(1) && !is_degree_times(-1))
    throw InputError("{}: basis.r_power is not 0, and QMC takes plain Gaussians only", file.name());
}

// Within a shell, Cartesian functions come in alphabetical order, and spherical ones with m = 0, 1, -1, 2, …
void read_functions(const TrexioFile& file, TrexioMolecule& molecule) {
  molecule.is_cartesian = required_array(file, SIGMAQ_FIELD(int, ao, cartesian), 1)[0] != 0;
  const int count = read_count(file, SIGMAQ_FIELD(int, ao, num), kMostFunctions);
  std::vector<std::size_t> firsts{0};
  std::vector<int> expected;
  for (int s = 0; s < std::ssize(molecule.shells); ++s) {
    const int l = molecule.shells[s].degree;
    firsts.push_back(firsts.back() + qmc::functions_in_shell(l));
    expected.insert(expected.end(), molecule.is_cartesian ? qmc::functions_in_shell(l) : 2 * l + 1, s);
  }
  std::vector<int> shells = optional_array(file, SIGMAQ_FIELD(int, ao, shell), count);
  if (shells.empty()) shells = expected;
  if (std::ssize(expected) != count || !std::ranges::is_permutation(shells, expected))
    throw InputError("{}: ao.num and ao.shell do not describe the {} {} functions of the basis set's shells",
                     file.name(), expected.size(), molecule.is_cartesian ? "Cartesian" : "spherical");
  const auto norms = factors_or_ones(file, SIGMAQ_FIELD(double, ao, normalization), count);
  const auto shell_factors =
      factors_or_ones(file, SIGMAQ_FIELD(double, basis, shell_factor), molecule.shells.size());
  std::vector<int> seen(molecule.shells.size());
  for (int f = 0; f < count; ++f) {
    const int k = seen[shells[f]]++;
    TrexioMolecule::Function function{firsts[shells[f]] + k, {1}};
    if (!molecule.is_cartesian)
      function = {firsts[shells[f]],
                  qmc::solid_harmonic(molecule.shells[shells[f]].degree, k % 2 == 1 ? (k + 1) / 2 : -k / 2)};
    for (double& factor : function.factors) factor *= norms[f];
    function.shell_factor = shell_factors[shells[f]];
    molecule.functions.push_back(std::move(function));
  }
}

void read_orbitals(const TrexioFile& file, TrexioMolecule& molecule) {
  const int count = molecule.orbitals = read_count(file, SIGMAQ_FIELD(int, mo, num), 2 * kMostFunctions);
  const std::size_t size = count * molecule.functions.size();
  for (const double imaginary : optional_array(file, SIGMAQ_FIELD(double, mo, coefficient_im), size))
    if (std::abs(imaginary) > 1e-10)
      throw InputError("{}: the orbitals are complex, and QMC takes real ones only", file.name());
  molecule.coefficients = required_array(file, SIGMAQ_FIELD(double, mo, coefficient), size);
  molecule.occupations = optional_array(file, SIGMAQ_FIELD(double, mo, occupation), count);
  molecule.energies = optional_array(file, SIGMAQ_FIELD(double, mo, energy), count);
  if (file.has(SIGMAQ_TREXIO(has_mo_spin)))
    molecule.spins = read_indices(file, SIGMAQ_FIELD(int, mo, spin), count, 2);
  if (std::ranges::adjacent_find(molecule.spins, std::not_equal_to()) == molecule.spins.end())
    molecule.spins.clear();
  if (molecule.spins.empty() && count > std::ssize(molecule.functions))
    throw InputError(
        "{}: {} orbitals in {} basis functions must be unrestricted, but mo.spin does not say so",
        file.name(), count, molecule.functions.size());
}

TrexioMolecule read_molecule(const TrexioFile& file) {
  refuse_other_kinds(file);
  TrexioMolecule molecule;
  read_nuclei(file, molecule);
  read_shells(file, molecule);
  read_later_factors(file, molecule);
  read_functions(file, molecule);
  read_orbitals(file, molecule);
  molecule.electrons = trexio_electrons(file, molecule.orbitals);
  molecule.has_determinants = file.has(SIGMAQ_TREXIO(has_determinant_num)) ||
                              file.has(SIGMAQ_TREXIO(has_determinant_list)) ||
                              file.has(SIGMAQ_TREXIO(has_determinant_coefficient));
  // sigmaq's outputs keep the metadata of their input.
  molecule.has_states_from_gamess = is_written_by(file, "GAMESS") && !read_state_group(file).is_from_sigmaq();
  return molecule;
}

#undef SIGMAQ_FIELD

}  // namespace

TrexioMolecule read_trexio_molecule(const std::filesystem::path& path) {
  return read_molecule(open_trexio(path));
}

}  // namespace sigmaq
