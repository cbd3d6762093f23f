#include "common/formats/trexio_orbitals.h"

#include <cmath>
#include <sstream>

#include "common/formats/trexio_input.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

// Fields of one type and shape. A single value has no shape, and counts come before what they count.
struct FieldFamily {
  enum Type { kInteger, kReal, kName } type;
  const char* shape;
  const char* names;
};

constexpr FieldFamily kCoordinateField{FieldFamily::kReal, "nucleus_num 3", "nucleus_coord"};

// Only what is listed is copied, so no field of a later release can go stale unseen.
constexpr std::array<FieldFamily, 15> kBasisFields{{
    {FieldFamily::kInteger, "",
     "nucleus_num ecp_num basis_shell_num basis_prim_num ao_num ao_cartesian pbc_periodic"},
    {FieldFamily::kName, "", "nucleus_point_group basis_type"},
    {FieldFamily::kName, "nucleus_num", "nucleus_label"},
    {FieldFamily::kReal, "nucleus_num", "nucleus_charge"},
    kCoordinateField,
    {FieldFamily::kReal, "3", "cell_a cell_b cell_c pbc_k_point"},
    {FieldFamily::kInteger, "nucleus_num", "ecp_max_ang_mom_plus_1 ecp_z_core"},
    {FieldFamily::kInteger, "ecp_num", "ecp_ang_mom ecp_nucleus_index ecp_power"},
    {FieldFamily::kReal, "ecp_num", "ecp_exponent ecp_coefficient"},
    {FieldFamily::kInteger, "basis_shell_num", "basis_nucleus_index basis_shell_ang_mom"},
    {FieldFamily::kReal, "basis_shell_num", "basis_shell_factor"},
    {FieldFamily::kInteger, "basis_prim_num", "basis_shell_index"},
    {FieldFamily::kReal, "basis_prim_num", "basis_exponent basis_coefficient basis_prim_factor"},
    {FieldFamily::kInteger, "ao_num", "ao_shell"},
    {FieldFamily::kReal, "ao_num", "ao_normalization"},
}};
constexpr FieldFamily kCoefficientFields{FieldFamily::kReal, "mo_num ao_num",
                                         "mo_coefficient mo_coefficient_im"};
constexpr FieldFamily kIrrepField{FieldFamily::kName, "mo_num", "mo_symmetry"};

std::vector<std::string> words_in(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

// A function of libtrexio for a field that is named at run time.
template <class... Arguments>
struct FieldFunction {
  FieldFunction(std::string_view verb, std::string_view field)
      : name(fmt::format("trexio_{}_{}", verb, field)) {}
  TrexioFunction<trexio_exit_code(trexio_t*, Arguments...)> operator*() const { return {name.c_str()}; }

  std::string name;
};

std::size_t size_of_field(const TrexioFile& file, const FieldFamily& family, const std::string& name) {
  constexpr double kMostValues = 1 << 27;
  double size = 1;
  for (const std::string& axis : words_in(family.shape)) {
    size *= axis == "3" ? 3 : file.get(*FieldFunction<int*>("read", axis));
    if (size < 0 || size * (family.type == FieldFamily::kName ? 256 : 1) > kMostValues)
      throw InputError("{}: {} cannot have {} values", file.name(), name, size);
  }
  return std::size_t(size);
}

void read_fields(const TrexioFile& file, const FieldFamily& family, TrexioBasis& basis) {
  for (const std::string& name : words_in(family.names)) {
    if (!file.has(*FieldFunction<>("has", name))) continue;
    const std::size_t size = size_of_field(file, family, name);
    if (size == 0) continue;
    if (family.type == FieldFamily::kInteger) {
      file.call(*FieldFunction<int*>("read", name), (basis.integers[name] = std::vector<int>(size)).data());
    } else if (family.type == FieldFamily::kReal) {
      file.call(*FieldFunction<double*>("read", name),
                (basis.reals[name] = std::vector<double>(size)).data());
    } else if (*family.shape != '\0') {
      basis.names[name] = read_names(file, *FieldFunction<char**, int>("read", name), int(size));
    } else {
      std::array<char, 256> text{};
      file.call(*FieldFunction<char*, int>("read", name), text.data(), text.size() - 1);
      basis.names[name] = {text.data()};
    }
  }
}

TrexioBasis read_basis_fields(const TrexioFile& file) {
  TrexioBasis basis;
  for (const FieldFamily& family : kBasisFields) read_fields(file, family, basis);
  read_fields(file, kCoefficientFields, basis);
  read_fields(file, kIrrepField, basis);
  return basis;
}

TrexioBasis read_coefficient_fields(const TrexioFile& file) {
  TrexioBasis basis;
  read_fields(file, kCoefficientFields, basis);
  read_fields(file, kCoordinateField, basis);
  return basis;
}

void write_fields(const TrexioFile& file, const FieldFamily& family, const TrexioBasis& basis) {
  const bool is_single = *family.shape == '\0';
  for (const std::string& name : words_in(family.names)) {
    if (const auto found = basis.reals.find(name); found != basis.reals.end())
      file.call(*FieldFunction<const double*>("write", name), found->second.data());
    if (const auto found = basis.integers.find(name); found != basis.integers.end()) {
      if (!is_single)
        file.call(*FieldFunction<const int*>("write", name), found->second.data());
      else if (found->second[0] > 0 || !name.ends_with("_num"))  // a count of 0 cannot be written
        file.call(*FieldFunction<int>("write", name), found->second[0]);
    }
    if (const auto found = basis.names.find(name); found != basis.names.end()) {
      if (!is_single)
        write_names(file, *FieldFunction<const char**, int>("write", name), found->second);
      else if (const std::string& text = found->second[0]; !text.empty())
        file.call(*FieldFunction<const char*, int>("write", name), text.c_str(), text.size() + 1);
    }
  }
}

// TREXIO has one row for each orbital.
std::vector<double> rotated_rows(const std::vector<double>& rows, const NaturalInput& input) {
  const std::size_t n = input.orbitals.all_orbitals;
  const std::size_t width = rows.size() / n;
  std::vector<double> result(rows.size());
  for (std::size_t k = 0; k < n; ++k)
    for (std::size_t p = 0; p < n; ++p)
      if (const double factor = input.rotation[p * n + k]; factor != 0)
        for (std::size_t f = 0; f < width; ++f) result[k * width + f] += factor * rows[p * width + f];
  return result;
}

// The input's own names, unless an orbital mixes two of them.
std::vector<std::string> rotated_irreps(const NaturalInput& input) {
  constexpr double kNegligibleShare = 1e-6;
  const auto old = input.basis.names.find(kIrrepField.names);
  if (old == input.basis.names.end()) return irrep_numbers(input.system);
  const std::size_t n = old->second.size();
  std::vector<std::string> names(n);
  for (std::size_t k = 0; k < n; ++k)
    for (std::size_t p = 0; p < n; ++p) {
      if (std::abs(input.rotation[p * n + k]) < kNegligibleShare) continue;
      if (old->second[p].empty() || (!names[k].empty() && names[k] != old->second[p]))
        return irrep_numbers(input.system);
      names[k] = old->second[p];
    }
  return names;
}

std::vector<std::string> orbital_classes(const ActiveSpace& orbitals) {
  std::vector<std::string> classes(orbitals.all_orbitals, "Deleted");
  for (const int p : orbitals.frozen) classes[p] = "Core";
  for (const int p : orbitals.active) classes[p] = "Active";
  return classes;
}

// The diagonal of the one-particle matrix, as the mean of the states.
std::vector<double> mean_occupations(const WaveFunction& states) {
  const DeterminantList& list = states.determinants;
  std::vector<double> occupations(list.alpha.orbitals());
  double total = 0;
  for (std::size_t d = 0; d < list.size(); ++d) {
    double weight = 0;
    for (const WaveFunction::State& state : states.states) weight += std::pow(state.coefficients[d], 2);
    total += weight;
    for (const String string : {list.alpha[d], list.beta[d]})
      for_each_orbital(string, [&](int p) { occupations[p] += weight; });
  }
  for (double& occupation : occupations) occupation /= total;
  return occupations;
}

}  // namespace

TrexioBasis read_trexio_basis(const std::filesystem::path& path) {
  return read_basis_fields(open_trexio(path, [](const TrexioFile& file) { read_basis_fields(file); }));
}

TrexioBasis read_trexio_coefficients(const std::filesystem::path& path) {
  return read_coefficient_fields(
      open_trexio(path, [](const TrexioFile& file) { read_coefficient_fields(file); }));
}

std::vector<std::string> irrep_numbers(const System& system) {
  std::vector<std::string> irreps(system.orbital_irreps.size());
  std::ranges::transform(system.orbital_irreps, irreps.begin(),
                         [](int label) { return std::to_string(label + 1); });
  return irreps;
}

void write_natural_orbitals(const TrexioFile& file, const NaturalInput& input, const WaveFunction& states) {
  for (const FieldFamily& family : kBasisFields) write_fields(file, family, input.basis);
  for (const std::string& name : words_in(kCoefficientFields.names))
    if (const auto found = input.basis.reals.find(name); found != input.basis.reals.end())
      file.call(*FieldFunction<const double*>("write", name), rotated_rows(found->second, input).data());
  file.call(SIGMAQ_TREXIO(write_mo_type), kNaturalType.data(), kNaturalType.size() + 1);
  write_names(file, SIGMAQ_TREXIO(write_mo_symmetry), rotated_irreps(input));
  write_names(file, SIGMAQ_TREXIO(write_mo_class), orbital_classes(input.orbitals));
  file.call(SIGMAQ_TREXIO(write_mo_occupation), mean_occupations(states).data());
}

}  // namespace sigmaq
