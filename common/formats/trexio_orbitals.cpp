#include "common/formats/trexio_orbitals.h"

#include <cmath>

#include "common/formats/trexio_input.h"

namespace sigmaq {
namespace {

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
std::vector<double> mean_occupations(const StatesInParts& states) {
  std::vector<double> occupations(states.orbitals);
  double total = 0;
  for (std::size_t k = 0; k < states.energies.size(); ++k)
    states.read({k, k + 1}, [&](const WaveFunction& part) {
      for (std::size_t d = 0; d < part.determinants.size(); ++d) {
        const double weight = std::pow(part.states.front().coefficients[d], 2);
        total += weight;
        for (const String string : {part.determinants.alpha[d], part.determinants.beta[d]})
          for_each_orbital(string, [&](int p) { occupations[p] += weight; });
      }
    });
  for (double& occupation : occupations) occupation /= total;
  return occupations;
}

}  // namespace

// Only what is listed is copied, so no field of a later release can go stale unseen.
TrexioBasis read_trexio_basis(const std::filesystem::path& path) {
  const TrexioFile file = open_trexio(path);
  TrexioBasis basis;
  for (const FieldFamily& family : kBasisFields) read_fields(file, family, basis);
  read_fields(file, kCoefficientFields, basis);
  read_fields(file, kIrrepField, basis);
  basis.reals[kRadialPowerField] = read_raw_numbers(file, kRadialPowerField);
  for (const char* field : kLaterPrimitiveFields) basis.reals[field] = read_raw_numbers(file, field);
  return basis;
}

std::vector<std::string> irrep_numbers(const System& system) {
  std::vector<std::string> irreps(system.orbital_irreps.size());
  std::ranges::transform(system.orbital_irreps, irreps.begin(),
                         [](int label) { return std::to_string(label + 1); });
  return irreps;
}

void write_natural_orbitals(const TrexioFile& file, const NaturalInput& input, const StatesInParts& states) {
  for (const FieldFamily& family : kBasisFields) write_fields(file, family, input.basis);
  TrexioFields rotated;
  for (const std::string& name : words_in(kCoefficientFields.names))
    if (const auto found = input.basis.reals.find(name); found != input.basis.reals.end())
      rotated.reals[name] = rotated_rows(found->second, input);
  write_fields(file, kCoefficientFields, rotated);
  file.call(SIGMAQ_TREXIO(write_mo_type), kNaturalType.data(), kNaturalType.size() + 1);
  write_names(file, SIGMAQ_TREXIO(write_mo_symmetry), rotated_irreps(input));
  write_names(file, SIGMAQ_TREXIO(write_mo_class), orbital_classes(input.orbitals));
  file.call(SIGMAQ_TREXIO(write_mo_occupation), mean_occupations(states).data());
}

std::vector<RawField> later_basis_fields(const TrexioBasis& basis) {
  std::vector<RawField> fields;
  for (const auto& [name, values] : basis.reals) {
    if (values.empty()) continue;
    if (name == kRadialPowerField)
      fields.push_back({name, std::vector<std::int64_t>(values.begin(), values.end())});
    if (std::ranges::count(kLaterPrimitiveFields, name) != 0) fields.push_back({name, std::span(values)});
  }
  return fields;
}

}  // namespace sigmaq
