#include "master/driver/wave_functions.h"

#include "common/formats/active_orbitals.h"
#include "common/formats/list_orbitals.h"
#include "common/formats/lists.h"
#include "common/formats/output.h"
#include "common/formats/trexio_reader.h"

namespace sigmaq {
namespace {

// Adds what a TREXIO file shows beyond its integrals.
OrbitalFingerprint fingerprint_with(const Integrals& integrals, OrbitalFingerprint of_file) {
  OrbitalFingerprint fingerprint = fingerprint_of(integrals);
  if (of_file.orbitals != fingerprint.orbitals) return fingerprint;
  fingerprint.coefficients = std::move(of_file.coefficients);
  fingerprint.nuclei = std::move(of_file.nuclei);
  fingerprint.is_natural = of_file.is_natural;
  return fingerprint;
}

// Of all orbitals of the input.
OrbitalFingerprint whole_fingerprint(const ActiveHamiltonian& hamiltonian) {
  return fingerprint_with(
      hamiltonian.input->system.integrals,
      hamiltonian.file ? read_orbital_fingerprint(*hamiltonian.file) : OrbitalFingerprint());
}

// Only the two-electron integrals tell degenerate orbitals apart, so a TREXIO list's are read if it has any.
OrbitalFingerprint list_fingerprint(const std::filesystem::path& path, OrbitalFingerprint known) try {
  return fingerprint_with(read_trexio(path, SIZE_MAX).system.integrals, known);
} catch (const InputError&) {
  return known;
}

std::vector<double> rotation_of_active(const std::vector<double>& whole, const ActiveSpace& orbitals,
                                       std::string_view name) {
  std::vector<double> part;
  for (const int p : orbitals.active)
    for (const int k : orbitals.active) part.push_back(whole[p * orbitals.all_orbitals + k]);
  const std::vector<double> again = orbitals.expand_rotation(part);
  if (!std::ranges::equal(whole, again, [](double a, double b) { return std::abs(a - b) < 1e-10; }))
    throw InputError(
        "{} is over orbitals that mix active ones with others: use the {} and {} that it was made with", name,
        Setting{"frozen"}, Setting{"active"});
  return part;
}

void check_shape(const DeterminantList& list, const System& system) {
  const int electrons = electrons_in(list.alpha[0]) + electrons_in(list.beta[0]);
  const int wanted = system.electrons[kAlpha] + system.electrons[kBeta];
  if (list.alpha.orbitals() != system.integrals.orbitals || electrons != wanted)
    throw InputError("the determinants have {} electrons in {} orbitals, but the Hamiltonian has {} in {}",
                     electrons, list.alpha.orbitals(), wanted, system.integrals.orbitals);
}

// Checks the orbitals of a list, and returns the rotation of the active ones that it needs, if any.
std::vector<double> rotation_to_suit(const NamedList& list, bool covers_all, ListUse use,
                                     const ActiveHamiltonian& hamiltonian, const Monitor& monitor,
                                     const std::vector<double>& rotation) {
  if (list.origin.input.orbitals == 0) return {};
  const ActiveSpace& orbitals = hamiltonian.orbitals;
  const OrbitalOrigin own =
      covers_all ? OrbitalOrigin{whole_fingerprint(hamiltonian), orbitals.expand_rotation(rotation)}
                 : OrbitalOrigin{fingerprint_of(hamiltonian.system.integrals), rotation};
  if (!check_orbitals(list, use, own.fingerprint(), hamiltonian.name(), monitor)) return {};
  return covers_all ? rotation_of_active(list.origin.rotation, orbitals, list.name) : list.origin.rotation;
}

}  // namespace

WaveFunction take_list(ListSource source, ListUse use, std::string_view name,
                       const ActiveHamiltonian& hamiltonian, const Monitor& monitor,
                       const std::vector<double>& rotation) {
  const ActiveSpace& orbitals = hamiltonian.orbitals;
  const auto* path = std::get_if<std::filesystem::path>(&source);
  WaveFunction list = path != nullptr ? read_list(*path, hamiltonian.input->system, orbitals)
                                      : std::move(std::get<WaveFunction>(source));
  if (path == nullptr && list.determinants.size() != 0) check_shape(list.determinants, hamiltonian.system);
  const std::string shown(path != nullptr ? path->string() : name);
  const bool covers_all = path != nullptr && list.determinants.alpha.orbitals() == orbitals.all_orbitals;
  OrbitalOrigin origin = std::exchange(list.origin, {});
  if (path != nullptr && is_trexio(*path) && use >= ListUse::kStart && origin.input.coefficients.empty())
    origin.input = list_fingerprint(*path, std::move(origin.input));
  std::vector<double> needed =
      rotation_to_suit({shown, origin}, covers_all, use, hamiltonian, monitor, rotation);
  list = over_active_orbitals(std::move(list), orbitals, use == ListUse::kSpace ? path : nullptr);
  list.origin.rotation = std::move(needed);
  return list;
}

std::optional<StatesInParts> open_long_guess(const std::filesystem::path& path, ListUse use,
                                             const ActiveHamiltonian& hamiltonian, const Monitor& monitor,
                                             const std::vector<double>& rotation) {
  const ActiveSpace& orbitals = hamiltonian.orbitals;
  std::optional<StatesInParts> guess = open_long_list(path, hamiltonian.input->system, orbitals);
  if (!guess) return guess;
  guess->origin = {{},
                   rotation_to_suit({path.native(), guess->origin}, guess->orbitals == orbitals.all_orbitals,
                                    use, hamiltonian, monitor, rotation)};
  guess->read = [&orbitals, read = guess->read](Interval states, const StatesInParts::Visit& visit) {
    read(states, [&](WaveFunction part) { visit(over_active_orbitals(std::move(part), orbitals, nullptr)); });
  };
  return guess;
}

WaveFunction own_list(const ActiveHamiltonian& hamiltonian) {
  const std::filesystem::path path = hamiltonian.name();
  WaveFunction list = over_active_orbitals(hamiltonian.input->wave_function, hamiltonian.orbitals, &path);
  list.origin = {};
  return list;
}

StringList take_strings(StringSource source, Spin spin, const ActiveHamiltonian& hamiltonian) {
  if (auto* strings = std::get_if<StringList>(&source)) return std::move(*strings);
  const auto& path = std::get<std::filesystem::path>(source);
  const ActiveSpace& orbitals = hamiltonian.orbitals;
  std::vector<StringShape> shapes{{orbitals.all_orbitals, hamiltonian.input->system.electrons[spin]}};
  if (!orbitals.is_everything())
    shapes.push_back({int(orbitals.active.size()), hamiltonian.system.electrons[spin]});
  StringList strings = read_strings(path, shapes);
  if (strings.orbitals() == std::ssize(orbitals.active)) return strings;
  for (std::size_t i = 0; i < strings.size(); ++i)
    if (!orbitals.admits(strings[i]))
      throw InputError("{}: string {} empties a frozen orbital or fills one outside the active space",
                       path.string(), i + 1);
  return orbitals.reduce(strings);
}

WaveFunctionFile::WaveFunctionFile(std::filesystem::path path, const ActiveHamiltonian& hamiltonian,
                                   bool may_be_rotated)
    : path_(std::move(path)),
      hamiltonian_(hamiltonian),
      may_write_orbitals_(may_be_rotated && is_trexio_output(path_)) {
  check_output_path(path_, hamiltonian.input->system);
  if (!is_trexio_output(path_)) fingerprint_ = whole_fingerprint(hamiltonian);
  if (may_write_orbitals_ && hamiltonian.file && is_trexio(*hamiltonian.file))
    basis_ = read_trexio_basis(*hamiltonian.file);
}

MemoryUse WaveFunctionFile::memory_use() const {
  return {.keeps_wave_function = true,
          .besides = may_write_orbitals_ ? bytes_to_rotate(hamiltonian_.input->system) : 0,
          .may_be_in_parts = true};
}

std::optional<System> WaveFunctionFile::write(const StatesInParts& active) const {
  const ActiveSpace& orbitals = hamiltonian_.orbitals;
  const System& as_read = hamiltonian_.input->system;
  const std::filesystem::path input = hamiltonian_.file.value_or("-");
  const std::vector<double> rotation = orbitals.expand_rotation(active.origin.rotation);
  StatesInParts states = over_all_orbitals(active, orbitals);
  states.origin = {fingerprint_, rotation};
  if (rotation.empty() || !may_write_orbitals_) {
    write_wave_function(path_, states, input, as_read);
    return std::nullopt;
  }
  const NaturalInput natural{rotate(as_read, rotation), rotation, orbitals, basis_};
  write_wave_function(path_, states, input, natural);
  return natural.system;
}

}  // namespace sigmaq
