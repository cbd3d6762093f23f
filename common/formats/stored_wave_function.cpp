#include "common/formats/stored_wave_function.h"

#include <algorithm>
#include <cmath>
#include <fstream>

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

// All that comes before the determinants.
StatesInParts read_head(ContainerReader& file) {
  if (file.get<std::uint32_t>() != 0) throw std::runtime_error("its version is not valid");
  file.restart_hash();
  const std::vector<std::uint64_t> sizes = read_checked<std::uint64_t>(file, 3);
  if (sizes[0] < 1 || sizes[0] > kMostOrbitals || sizes[1] >> 48 != 0)
    throw std::runtime_error(fmt::format("it claims {} determinants in {} orbitals", sizes[1], sizes[0]));
  return {
      .orbitals = int(sizes[0]), .determinants = sizes[1], .energies = read_checked<double>(file, sizes[2])};
}

OrbitalOrigin read_origin(ContainerReader& file, int orbitals) {
  OrbitalOrigin origin;
  if (file.version() == 1) return origin;
  file.get(origin);
  file.check_hash();
  if (!origin.is_consistent(orbitals)) throw std::runtime_error("its orbitals do not fit its determinants");
  return origin;
}

void check_finite(const std::string& name, std::size_t state, const std::vector<double>& coefficients) {
  if (!std::ranges::all_of(coefficients, [](double c) { return std::isfinite(c); }))
    throw InputError("{}: state {} has a coefficient that is not finite", name, state + 1);
}

auto naming_damage(const std::string& name, const auto& read) try { return read(); } catch (const Error&) {
  throw;
} catch (const NewerFormat& newer) {
  throw InputError("{}: the wave function {}", name, newer.what());
} catch (const std::runtime_error& damage) {
  throw InputError("{}: the wave function is damaged: {}", name, damage.what());
}

// Checks an array against its hash, and keeps none of it.
void pass_over(ContainerReader& file, std::uint64_t words) {
  std::vector<Word> some;
  for (; words != 0; words -= some.size()) {
    some.resize(std::min<std::uint64_t>(words, kDeterminantsInAPart));
    file.read(std::as_writable_bytes(std::span(some)));
  }
  file.check_hash();
}

template <class T>
std::vector<T> read_at(std::ifstream& file, std::streamoff array, std::size_t first, std::size_t count) {
  std::vector<T> values(count);
  file.seekg(array + std::streamoff(first * sizeof(T)));
  if (!file.read(reinterpret_cast<char*>(values.data()), std::streamsize(count * sizeof(T))))
    throw std::runtime_error("it is truncated");
  return values;
}

}  // namespace

void store_wave_function(const std::filesystem::path& path, const StatesInParts& states) {
  ContainerWriter file(path, kWaveFunctionFormat);
  file.put(std::uint32_t(0));  // the version has 64 bits here
  file.restart_hash();
  write_checked<std::uint64_t>(file,
                               {std::uint64_t(states.orbitals), states.determinants, states.energies.size()});
  write_checked(file, states.energies);
  for (const auto strings : {&DeterminantList::alpha, &DeterminantList::beta}) {
    states.read({}, [&](const WaveFunction& part) { file.put_items((part.determinants.*strings).bits()); });
    file.put_hash();
  }
  for (std::size_t k = 0; k < states.energies.size(); ++k) {
    states.read_state(k, [&](std::span<const double> coefficients) { file.put_items(coefficients); });
    file.put_hash();
  }
  file.put(states.origin);
  file.commit();
}

WaveFunction load_wave_function(ByteStream& stream) {
  const auto source = [&](std::span<std::byte> bytes) {
    return stream.read({reinterpret_cast<char*>(bytes.data()), bytes.size()});
  };
  return naming_damage(stream.name(), [&] {
    ContainerReader file(source, kWaveFunctionFormat);
    const StatesInParts head = read_head(file);
    WaveFunction result;
    for (StringList* strings : {&result.determinants.alpha, &result.determinants.beta})
      *strings =
          StringList(head.orbitals, read_checked<Word>(file, head.determinants * words_for(head.orbitals)));
    for (const double energy : head.energies) {
      result.states.push_back({energy, read_checked<double>(file, head.determinants)});
      check_finite(stream.name(), result.states.size() - 1, result.states.back().coefficients);
    }
    result.origin = read_origin(file, head.orbitals);
    return result;
  });
}

std::optional<StatesInParts> open_long_wave_function(const std::filesystem::path& path) {
  if (std::error_code absent; path == "-" || !is_regular_file(path, absent)) return std::nullopt;
  const auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
  if (std::string magic(kStoredMagic.size(), 0);
      !file->read(magic.data(), std::ssize(magic)) || magic != kStoredMagic)
    return std::nullopt;
  file->seekg(0);
  const auto source = [&](std::span<std::byte> bytes) {
    return std::size_t(file->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)).gcount());
  };
  const std::string name = path.string();
  return naming_damage(name, [&]() -> std::optional<StatesInParts> {
    ContainerReader reader(source, kWaveFunctionFormat);
    StatesInParts parts = read_head(reader);
    if (parts.determinants <= kDeterminantsInAPart) return std::nullopt;
    const std::size_t words = words_for(parts.orbitals);
    std::vector<std::streamoff> arrays;  // the strings of each spin, and then each state
    while (arrays.size() < 2 + parts.energies.size()) {
      arrays.push_back(file->tellg());
      pass_over(reader, parts.determinants * (arrays.size() <= 2 ? words : 1));
    }
    parts.origin = read_origin(reader, parts.orbitals);
    for (const Spin spin : {kAlpha, kBeta})
      parts.electrons[spin] = electrons_in(read_at<Word>(*file, arrays[spin], 0, words));
    parts.read = [=, head = parts](Interval states, const StatesInParts::Visit& visit) {
      for (std::size_t first = 0; first < head.determinants; first += kDeterminantsInAPart)
        visit(naming_damage(name, [&] {
          const std::size_t count = std::min(kDeterminantsInAPart, head.determinants - first);
          const auto strings = [&](Spin spin) {
            return StringList(head.orbitals,
                              read_at<Word>(*file, arrays[spin], first * words, count * words));
          };
          WaveFunction part{{strings(kAlpha), strings(kBeta)}, {}};
          for (std::size_t k = states.first; k < states.last; ++k) {
            part.states.push_back({head.energies[k], read_at<double>(*file, arrays[2 + k], first, count)});
            check_finite(name, k, part.states.back().coefficients);
          }
          return part;
        }));
    };
    return parts;
  });
}

}  // namespace sigmaq
