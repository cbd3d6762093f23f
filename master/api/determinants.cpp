#include "master/api/determinants.h"

#include <cmath>

#include "common/chemistry/string_table.h"
#include "common/chemistry/symmetry.h"
#include "common/formats/distinct_determinants.h"
#include "common/support/bytes.h"
#include "common/support/errors.h"
#include "common/support/parallel.h"

namespace sigmaq::api {
namespace {

constexpr std::array kSpinNames{"alpha", "beta"};

const std::vector<Word>& words_of(const Determinants& determinants, Spin spin) {
  return spin == kAlpha ? determinants.alpha : determinants.beta;
}

StringTable table_of(const Determinants& determinants, Spin spin) {
  const StringList strings = strings_of(determinants, spin);
  StringTable table(determinants.orbitals);
  for (std::size_t i = 0; i < strings.size(); ++i)
    if (const std::uint32_t first = table.insert(strings[i]); first != i)
      throw InputError("{} strings {} and {} of the product are the same", kSpinNames[spin], first, i);
  return table;
}

void check_strings(const Determinants& determinants, Spin spin) {
  const String all = words_of(determinants, spin);
  const std::size_t words = words_for(determinants.orbitals);
  if (all.empty()) throw InputError("there are no {} strings", kSpinNames[spin]);
  if (all.size() % words != 0)
    throw InputError("a string of {} orbitals has {} words", determinants.orbitals, words);
  const int electrons = electrons_in(all.first(words));
  const int bits_of_last_word = determinants.orbitals % 64;
  for (std::size_t i = 0; i < all.size() / words; ++i) {
    const String string = all.subspan(i * words, words);
    if (bits_of_last_word != 0 && string.back() >> bits_of_last_word != 0)
      throw InputError("{} string {} reaches beyond the {} orbitals", kSpinNames[spin], i,
                       determinants.orbitals);
    if (electrons_in(string) != electrons)
      throw InputError("{} string {} has {} electrons, but string 0 has {}", kSpinNames[spin], i,
                       electrons_in(string), electrons);
  }
  if (determinants.is_product) table_of(determinants, spin);
}

void set_origin(Determinants& determinants, const OrbitalOrigin& origin) {
  ByteWriter writer;
  writer.put(origin.input);
  determinants.fingerprint = writer.take();
  determinants.rotation = origin.rotation;
}

}  // namespace

std::size_t Determinants::size() const {
  const std::size_t words = words_for(orbitals);
  return alpha.size() / words * (is_product ? beta.size() / words : 1);
}

void check_determinants(const Determinants& determinants) {
  if (determinants.orbitals < 1 || determinants.orbitals > kMostOrbitals)
    throw InputError("the determinants have {} orbitals, but must have from 1 to {}", determinants.orbitals,
                     kMostOrbitals);
  for (const Spin spin : {kAlpha, kBeta}) check_strings(determinants, spin);
  if (!determinants.is_product && determinants.alpha.size() != determinants.beta.size())
    throw InputError("a list needs as many alpha strings as beta strings");
}

void check_wave_function(const WaveFunction& wave_function) {
  const Determinants& determinants = wave_function.determinants;
  check_determinants(determinants);
  if (wave_function.coefficients.empty()) throw InputError("the wave function has no coefficients");
  for (const std::vector<double>& state : wave_function.coefficients) {
    if (state.size() != determinants.size())
      throw InputError("a state has {} coefficients for {} determinants", state.size(), determinants.size());
    if (!std::ranges::all_of(state, [](double value) { return std::isfinite(value); }))
      throw InputError("the coefficients hold a NaN or an infinity");
  }
  if (!wave_function.energies.empty() && wave_function.energies.size() != wave_function.coefficients.size())
    throw InputError("there are {} energies for {} states", wave_function.energies.size(),
                     wave_function.coefficients.size());
  const std::vector<int>& labels = wave_function.orbital_labels;
  const auto is_label = [](int label) { return label >= 0 && label < 1 << kMostLabelBits; };
  if (!labels.empty() &&
      (std::ssize(labels) != determinants.orbitals || !std::ranges::all_of(labels, is_label)))
    throw InputError("orbital_labels must hold a number from 0 to 63 for each orbital");
}

void check_distinct(const Determinants& determinants) {
  if (determinants.is_product) return;
  DeterminantList list{strings_of(determinants, kAlpha), strings_of(determinants, kBeta)};
  const std::vector<std::size_t> places = keep_distinct(list);
  for (std::size_t d = 0; d < places.size(); ++d)
    if (places[d] != d) throw InputError("determinants {} and {} are the same", places[d], d);
}

OrbitalOrigin origin_of(const Determinants& determinants) try {
  OrbitalOrigin origin{{}, determinants.rotation};
  if (!determinants.fingerprint.empty()) ByteReader(determinants.fingerprint).get(origin.input);
  if (!origin.is_consistent(determinants.orbitals)) throw std::runtime_error("they do not fit the orbitals");
  return origin;
} catch (const std::runtime_error& damage) {
  throw InputError("the determinants' fingerprint and rotation are not sigmaq's: {}", damage.what());
}

StringList strings_of(const Determinants& determinants, Spin spin) {
  return {determinants.orbitals, words_of(determinants, spin)};
}

sigmaq::WaveFunction listed(WaveFunction wave_function, bool as_guess) {
  const Determinants& given = wave_function.determinants;
  auto& states = wave_function.coefficients;
  sigmaq::WaveFunction result{{strings_of(given, kAlpha), strings_of(given, kBeta)}, {}, origin_of(given)};
  for (std::size_t k = 0; k < states.size(); ++k)
    result.states.push_back({wave_function.energies.empty() ? NAN : wave_function.energies[k],
                             given.is_product ? std::vector<double>() : std::move(states[k])});
  if (!given.is_product) return result;

  const auto is_kept = [&](std::size_t d) {
    return !as_guess || std::ranges::any_of(states, [&](const std::vector<double>& x) { return x[d] != 0; });
  };
  std::size_t kept = 0;
  for (std::size_t d = 0, size = given.size(); d < size; ++d) kept += is_kept(d) ? 1 : 0;
  DeterminantList& list = result.determinants;
  const DeterminantList factors =
      std::exchange(list, {StringList(given.orbitals), StringList(given.orbitals)});
  list.alpha.reserve(kept);
  list.beta.reserve(kept);
  for (auto& state : result.states) state.coefficients.reserve(kept);
  for (std::size_t a = 0, d = 0; a < factors.alpha.size(); ++a, LoopCheck::run())
    for (std::size_t b = 0, columns = factors.beta.size(); b < columns; ++b, ++d) {
      if (!is_kept(d)) continue;
      list.alpha.push_back(factors.alpha[a]);
      list.beta.push_back(factors.beta[b]);
      for (std::size_t k = 0; k < states.size(); ++k) result.states[k].coefficients.push_back(states[k][d]);
    }
  return result;
}

WaveFunction published(sigmaq::WaveFunction wave_function) {
  const DeterminantList& list = wave_function.determinants;
  LoopCheck::run();
  WaveFunction result{{list.alpha.orbitals(), list.alpha.bits(), list.beta.bits()}};
  set_origin(result.determinants, wave_function.origin);
  for (auto& state : wave_function.states) {
    result.energies.push_back(state.energy);
    result.coefficients.push_back(std::move(state.coefficients));
  }
  return result;
}

WaveFunction published_over(Determinants product, sigmaq::WaveFunction wave_function) {
  const StringTable alpha = table_of(product, kAlpha);
  const StringTable beta = table_of(product, kBeta);
  const DeterminantList& list = wave_function.determinants;
  WaveFunction result{std::move(product)};
  set_origin(result.determinants, wave_function.origin);
  for (const auto& state : wave_function.states) {
    result.energies.push_back(state.energy);
    result.coefficients.emplace_back(alpha.size() * beta.size());
  }
  parallel_runs(list.size(), 1 << 16, [&](std::size_t first, std::size_t last) {
    for (std::size_t d = first; d < last; ++d) {
      const std::size_t place = alpha.find(list.alpha[d]) * beta.size() + beta.find(list.beta[d]);
      for (std::size_t k = 0; k < wave_function.states.size(); ++k)
        result.coefficients[k][place] = wave_function.states[k].coefficients[d];
    }
  });
  return result;
}

}  // namespace sigmaq::api
