#include "common/formats/stored_wave_function.h"

#include <algorithm>
#include <cmath>

#include "common/support/container.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr ContainerFormat kWaveFunctionFormat{kStoredMagic, 2};

template <class T>
void write_checked(ContainerWriter& file, const std::vector<T>& values) {
  file.put_items(values);
  file.put_hash();
}

template <class T>
std::vector<T> read_checked(ContainerReader& file, std::uint64_t count) {
  std::vector<T> values;
  file.get_items(values, count);
  file.check_hash();
  return values;
}

WaveFunction read_states(ContainerReader file) {
  if (file.get<std::uint32_t>() != 0) throw std::runtime_error("its version is not valid");
  file.restart_hash();
  const std::vector<std::uint64_t> sizes = read_checked<std::uint64_t>(file, 3);
  const std::uint64_t count = sizes[1];
  if (sizes[0] < 1 || sizes[0] > kMostOrbitals || count >> 48 != 0)
    throw std::runtime_error(fmt::format("it claims {} determinants in {} orbitals", count, sizes[0]));
  const int orbitals = int(sizes[0]);
  const std::vector<double> energies = read_checked<double>(file, sizes[2]);
  WaveFunction result;
  for (StringList* strings : {&result.determinants.alpha, &result.determinants.beta})
    *strings = StringList(orbitals, read_checked<Word>(file, count * words_for(orbitals)));
  for (const double energy : energies) result.states.push_back({energy, read_checked<double>(file, count)});
  if (file.version() == 1) return result;
  file.get(result.origin);
  file.check_hash();
  if (!result.is_consistent()) throw std::runtime_error("its orbitals do not fit its determinants");
  return result;
}

}  // namespace

void store_wave_function(const std::filesystem::path& path, const StatesInParts& states,
                         const OrbitalOrigin& origin) {
  ContainerWriter file(path, kWaveFunctionFormat);
  file.put(std::uint32_t(0));  // the version has 64 bits here
  file.restart_hash();
  write_checked<std::uint64_t>(file,
                               {std::uint64_t(states.orbitals), states.determinants, states.energies.size()});
  write_checked(file, states.energies);
  for (const auto strings : {&DeterminantList::alpha, &DeterminantList::beta}) {
    states.read(std::nullopt, [&](const DeterminantList& list, std::span<const double>) {
      file.put_items((list.*strings).bits());
    });
    file.put_hash();
  }
  for (std::size_t k = 0; k < states.energies.size(); ++k) {
    states.read(k, [&](const DeterminantList&, std::span<const double> coefficients) {
      file.put_items(coefficients);
    });
    file.put_hash();
  }
  file.put(origin);
  file.commit();
}

void store_wave_function(const std::filesystem::path& path, const WaveFunction& wave_function) {
  const DeterminantList& list = wave_function.determinants;
  StatesInParts whole{
      list.alpha.orbitals(),
      list.size(),
      {},
      [&](std::optional<std::size_t> k, const StatesInParts::Visit& visit) {
        visit(list, k ? std::span(wave_function.states[*k].coefficients) : std::span<const double>());
      }};
  for (const WaveFunction::State& state : wave_function.states) whole.energies.push_back(state.energy);
  store_wave_function(path, whole, wave_function.origin);
}

WaveFunction load_wave_function(ByteStream& stream) try {
  const auto source = [&](std::span<std::byte> bytes) {
    return stream.read({reinterpret_cast<char*>(bytes.data()), bytes.size()});
  };
  WaveFunction result = read_states({source, kWaveFunctionFormat});
  for (std::size_t k = 0; k < result.states.size(); ++k)
    if (!std::ranges::all_of(result.states[k].coefficients, [](double c) { return std::isfinite(c); }))
      throw InputError("{}: state {} has a coefficient that is not finite", stream.name(), k + 1);
  return result;
} catch (const Error&) {
  throw;
} catch (const NewerFormat& newer) {
  throw InputError("{}: the wave function {}", stream.name(), newer.what());
} catch (const std::runtime_error& damage) {
  throw InputError("{}: the wave function is damaged: {}", stream.name(), damage.what());
}

}  // namespace sigmaq
