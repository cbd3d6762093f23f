#include "common/formats/trial_input.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/formats/byte_stream.h"
#include "common/formats/determinant_phases.h"
#include "common/formats/list_orbitals.h"
#include "common/formats/lists.h"
#include "common/formats/trexio_molecule.h"
#include "common/formats/trexio_reader.h"
#include "common/qmc/basis.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

// Programs print coefficients with as few as six decimals.
constexpr double kOverlapTolerance = 1e-3;

void require_trexio(const std::filesystem::path& path) {
  std::error_code absent;
  if (is_trexio_folder(path)) return;
  if (path != "-" && !std::filesystem::is_directory(path, absent)) {
    ByteStream stream(path);
    if (stream.starts_with(kHdf5Magic) && !stream.is_compressed()) return;
  }
  throw InputError("{}: QMC needs a plain TREXIO file, with the basis set and the orbitals", path.string());
}

// The orbitals that electrons of one spin may occupy, those to fill first in front.
std::vector<int> filling_order(const TrexioMolecule& molecule, Spin spin, bool has_occupations) {
  std::vector<int> order;
  for (int p = 0; p < molecule.orbitals; ++p)
    if (molecule.spins.empty() || molecule.spins[p] == spin) order.push_back(p);
  if (has_occupations)
    std::ranges::stable_sort(order, std::greater(), [&](int p) { return molecule.occupations[p]; });
  else if (!molecule.energies.empty())
    std::ranges::stable_sort(order, {}, [&](int p) { return molecule.energies[p]; });
  return order;
}

DeterminantList single_determinant(const TrexioMolecule& molecule, const std::string& name,
                                   std::vector<std::string>& notes) {
  const bool has_occupations = std::ranges::any_of(molecule.occupations, [](double n) { return n != 0; });
  DeterminantList list{StringList(molecule.orbitals, 1), StringList(molecule.orbitals, 1)};
  std::vector<double> filled(molecule.orbitals);
  for (const Spin spin : {kAlpha, kBeta}) {
    const std::vector<int> order = filling_order(molecule, spin, has_occupations);
    if (std::ssize(order) < molecule.electrons[spin])
      throw InputError("{}: mo.spin leaves {} orbitals for {} electrons", name, order.size(),
                       molecule.electrons[spin]);
    for (const int p : std::span(order).first(molecule.electrons[spin])) {
      toggle((spin == kAlpha ? list.alpha : list.beta)[0], p);
      ++filled[p];
    }
  }
  const auto is_near = [](double a, double b) { return std::abs(a - b) < 1e-6; };
  if (!has_occupations)
    notes.push_back(
        fmt::format("the file has no determinants and no occupations, so its {} orbitals are filled",
                    molecule.energies.empty() ? "first" : "lowest"));
  else if (!std::ranges::all_of(molecule.occupations, [&](double n) { return is_near(n, std::round(n)); }))
    notes.emplace_back(
        "the file has no determinants and fractional occupations, so the fullest orbitals are filled");
  else if (!std::ranges::equal(molecule.occupations, filled, is_near))
    throw InputError("{}: mo.occupation describes no single determinant of {} up and {} down electrons", name,
                     molecule.electrons[kAlpha], molecule.electrons[kBeta]);
  return list;
}

struct Expansion {
  std::string name;
  WaveFunction wave_function{};
  std::vector<std::string> notes{};  // on states that a TREXIO file counts but does not hold
};

Expansion read_expansion(const TrialRequest& request, const TrexioMolecule& molecule,
                         std::vector<std::string>& notes) {
  const std::string name = request.trexio.string();
  if (!request.wave_function && !molecule.has_determinants)
    return {name, {single_determinant(molecule, name, notes), {}}};
  if (!molecule.spins.empty())
    throw InputError(
        "{}: with unrestricted orbitals, QMC takes only the determinant that mo.occupation gives", name);
  const Shape shape{molecule.orbitals, molecule.electrons[kAlpha] + molecule.electrons[kBeta]};
  const auto source = request.wave_function.value_or(request.trexio);
  if (const auto* given = std::get_if<WaveFunction>(&source)) {
    const DeterminantList& list = given->determinants;
    if (list.alpha.orbitals() != shape.orbitals ||
        electrons_in(list.alpha[0]) + electrons_in(list.beta[0]) != shape.electrons)
      throw InputError(
          "the wave function is not of all {} electrons in the {} orbitals of {}; one of an active space "
          "must be written to a file first",
          shape.electrons, shape.orbitals, name);
    return {"the wave function", *given};
  }
  Expansion expansion{std::get<std::filesystem::path>(source)};
  expansion.wave_function = read_determinants(expansion.name, {&shape, 1}, &expansion.notes);
  notes.insert(notes.end(), expansion.notes.begin(), expansion.notes.end());
  return expansion;
}

std::vector<Word> ever_occupied(const DeterminantList& list) {
  std::vector<Word> any(list.alpha.words());
  for (std::size_t w = 0; w < list.alpha.bits().size(); ++w)
    any[w % any.size()] |= list.alpha.bits()[w] | list.beta.bits()[w];
  return any;
}

// Refuses a wave function over other orbitals, or turns the molecule's into its own.
void suit_orbitals(const TrialRequest& request, const Expansion& given, TrexioMolecule& molecule) {
  if (!request.wave_function) return;
  OrbitalFingerprint own = read_orbital_fingerprint(request.trexio);
  own.core = 0;
  for (const qmc::Nucleus& first : molecule.nuclei)
    for (const qmc::Nucleus& second : std::span(molecule.nuclei.data(), &first - molecule.nuclei.data()))
      own.core += first.charge * second.charge / qmc::distance(first.position, second.position);
  const WaveFunction& expansion = given.wave_function;
  if (check_orbitals({given.name, expansion.origin, orbitals_of(ever_occupied(expansion.determinants))},
                     ListUse::kExpansion, own, request.trexio.string(), {}))
    molecule.coefficients = OrbitalOrigin{{.orbitals = own.orbitals, .coefficients = molecule.coefficients},
                                          expansion.origin.rotation}
                                .fingerprint()
                                .coefficients;
}

void choose_state(const TrialRequest& request, Expansion given, qmc::TrialFunction& trial) {
  WaveFunction& expansion = given.wave_function;
  const std::string& name = given.name;
  if (expansion.states.empty() && expansion.determinants.size() == 1) expansion.states.push_back({0, {1}});
  if (expansion.states.empty())
    throw InputError("{}: the determinants have no coefficients; the {} of a solve has some", name,
                     Setting{"output"});
  if (request.state < 0 || request.state >= std::ssize(expansion.states))
    throw InputError("{}: there is no state {}, counting from 1, as it holds {}{}", name, request.state + 1,
                     expansion.states.size(), given.notes.empty() ? "" : "; " + given.notes[0]);
  trial.determinants = std::move(expansion.determinants);
  trial.coefficients = std::move(expansion.states[request.state].coefficients);
  if (std::ranges::all_of(trial.coefficients, [](double c) { return c == 0; }))
    throw InputError("{}: the coefficients of all determinants are 0", name);
}

void settle_signs(bool is_from_gamess, TrialInput& input) {
  qmc::TrialFunction& trial = input.trial;
  if (!has_one_spin_only_if_interleaved(trial.determinants, trial.coefficients)) return;
  if (is_from_gamess) undo_interleaved_phases(trial.determinants, trial.coefficients);
  input.notes.emplace_back(is_from_gamess ? "the signs from GAMESS are read for the order 1a 1b 2a 2b ..., "
                                            "as only then has the state one spin"
                                          : "the state mixes spins, as written; it would have one spin if "
                                            "its signs were for the order 1a 1b 2a "
                                            "2b ..., which is not TREXIO's");
}

// Renumbers the orbitals that are ever occupied, which keeps their order and so all phases. Returns them.
std::vector<int> drop_empty_orbitals(DeterminantList& list) {
  const std::vector<Word> any = ever_occupied(list);
  for (StringList* strings : {&list.alpha, &list.beta}) {
    StringList narrow(electrons_in(any), strings->size());
    for (std::size_t d = 0; d < narrow.size(); ++d)
      for_each_orbital((*strings)[d], [&](int p) { toggle(narrow[d], electrons_below(any, p)); });
    *strings = std::move(narrow);
  }
  return orbitals_of(any);
}

// What the orbitals' coefficients refer to. Some writers' factors are incomplete, and early converters from
// GAMESS wrote shell factors that their orbitals do not use.
enum class Scaling { kAsWritten, kToNormOne, kNoShellFactors };

// Turns the file's orbitals into the trial function's, and measures how far they are from orthonormal.
class OrbitalConverter {
 public:
  OrbitalConverter(const TrexioMolecule& molecule, std::vector<int> kept, std::size_t size)
      : molecule_(molecule), kept_(std::move(kept)), size_(size) {}

  std::vector<double> convert(Scaling scaling) const {
    std::vector<double> orbitals(kept_.size() * size_);
    for (std::size_t f = 0; f < molecule_.functions.size(); ++f) {
      const TrexioMolecule::Function& function = molecule_.functions[f];
      const double scale = scaling == Scaling::kAsWritten   ? function.shell_factor
                           : scaling == Scaling::kToNormOne ? 1 / norm_of(function)
                                                            : 1;
      for (std::size_t p = 0; p < kept_.size(); ++p)
        for (std::size_t k = 0; k < function.factors.size(); ++k)
          orbitals[p * size_ + function.first + k] +=
              scale * function.factors[k] * molecule_.coefficients[kept_[p] * molecule_.functions.size() + f];
    }
    return orbitals;
  }

  void find_overlaps() { overlaps_ = qmc::overlap_matrix(molecule_.nuclei, molecule_.shells); }

  double overlap_error(const std::vector<double>& orbitals) const {
    double largest = 0;
    std::vector<double> image(size_);
    for (std::size_t p = 0; p < kept_.size(); ++p) {
      const double* orbital = &orbitals[p * size_];
      for (std::size_t f = 0; f < size_; ++f)
        image[f] = std::transform_reduce(orbital, orbital + size_, &overlaps_[f * size_], 0.0);
      for (std::size_t q = 0; q <= p; ++q) {
        if (!molecule_.spins.empty() && molecule_.spins[kept_[p]] != molecule_.spins[kept_[q]]) continue;
        const double overlap = std::transform_reduce(image.begin(), image.end(), &orbitals[q * size_], 0.0);
        largest = std::isfinite(overlap) ? std::max(largest, std::abs(overlap - (p == q ? 1 : 0))) : HUGE_VAL;
      }
    }
    return largest;
  }

 private:
  double norm_of(const TrexioMolecule::Function& function) const {
    double square = 0;
    for (std::size_t k = 0; k < function.factors.size(); ++k)
      square += function.factors[k] *
                std::transform_reduce(function.factors.begin(), function.factors.end(),
                                      &overlaps_[(function.first + k) * size_ + function.first], 0.0);
    return std::sqrt(square);
  }

  const TrexioMolecule& molecule_;
  std::vector<int> kept_;
  std::size_t size_;
  std::vector<double> overlaps_;
};

// A misread convention would give a wrong wave function in silence, but hardly orthonormal orbitals.
void add_orbitals(const TrialRequest& request, const TrexioMolecule& molecule, TrialInput& input) {
  qmc::TrialFunction& trial = input.trial;
  OrbitalConverter converter(molecule, drop_empty_orbitals(trial.determinants), trial.basis_size());
  trial.orbitals = converter.convert(Scaling::kAsWritten);
  try {
    qmc::check(trial);
  } catch (const InputError& error) {
    throw InputError("{}: {}", request.trexio.string(), error.what());
  }
  converter.find_overlaps();
  const double error = converter.overlap_error(trial.orbitals);
  // No other scaling is tried here: it could make up for a true power of r.
  if (molecule.has_radial_powers && error > kOverlapTolerance)
    throw InputError(
        "{}: basis.r_power is not 0, and the orbitals are not orthonormal without it; QMC takes plain "
        "Gaussians only",
        request.trexio.string());
  if (molecule.has_radial_powers)
    input.notes.emplace_back("basis.r_power is ignored, as the orbitals are orthonormal without it");
  if (error <= kOverlapTolerance) return;
  for (const Scaling scaling : {Scaling::kToNormOne, Scaling::kNoShellFactors}) {
    std::vector<double> other = converter.convert(scaling);
    if (converter.overlap_error(other) > kOverlapTolerance) continue;
    trial.orbitals = std::move(other);
    input.notes.push_back(fmt::format("{}, as only then are the orbitals orthonormal",
                                      scaling == Scaling::kToNormOne
                                          ? "the basis functions are normalised to 1"
                                          : "basis.shell_factor is ignored"));
    return;
  }
  if (!request.allows_nonorthogonal) {
    throw InputError(
        "{}: the orbitals miss being orthonormal by {:.2g}, so the basis set's order, factors or units are "
        "not TREXIO's; if the orbitals are meant to be so, add {}",
        request.trexio.string(), error, Setting{"nonorthogonal"});
  }
}

double sum_of_squares(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

}  // namespace

TrialInput read_trial_function(const TrialRequest& request) {
  require_trexio(request.trexio);
  TrexioMolecule molecule = read_trexio_molecule(request.trexio);
  TrialInput input;
  input.notes = molecule.notes;
  qmc::TrialFunction& trial = input.trial;
  trial.nuclei = molecule.nuclei;
  trial.shells = molecule.shells;
  Expansion expansion = read_expansion(request, molecule, input.notes);
  suit_orbitals(request, expansion, molecule);
  choose_state(request, std::move(expansion), trial);
  settle_signs(molecule.has_states_from_gamess && !request.wave_function, input);

  const std::size_t listed = trial.coefficients.size();
  const double whole = sum_of_squares(trial.coefficients);
  qmc::truncate(trial, request.most_determinants.value_or(listed));
  const std::size_t kept = trial.coefficients.size();
  if (request.most_determinants && kept < listed)
    input.notes.push_back(fmt::format("{} of {} determinants are kept, with {:.6f} of the weight", kept,
                                      listed, sum_of_squares(trial.coefficients) / whole));
  add_orbitals(request, molecule, input);
  input.description = fmt::format(
      "{} + {} electrons{}, {} {} basis functions, {} {}orbital{}, {} determinant{}", trial.electrons(kAlpha),
      trial.electrons(kBeta), trial.has_pseudopotentials() ? " with pseudopotentials" : "",
      molecule.functions.size(), molecule.is_cartesian ? "Cartesian" : "spherical",
      trial.determinants.alpha.orbitals(), molecule.spins.empty() ? "" : "unrestricted ",
      trial.determinants.alpha.orbitals() == 1 ? "" : "s", kept, kept == 1 ? "" : "s");
  return input;
}

}  // namespace sigmaq
