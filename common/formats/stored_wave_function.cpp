#include "common/formats/stored_wave_function.h"

#include <algorithm>
#include <cmath>

#include "common/support/atomic_file.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr std::uint64_t kStoredVersion = 1;

// Each array has its own checksum, so that neither side needs a second copy of the file in memory.
template <class T>
void write_checked(AtomicFile& file, const std::vector<T>& values) {
  const ByteView bytes = std::as_bytes(std::span(values));
  const Hash hash = hash_of(bytes);
  file.write(bytes);
  file.write(std::as_bytes(std::span(hash)));
}

template <class T>
std::vector<T> read_array(ByteStream& stream, std::uint64_t count) {
  // Memory grows with what the file holds, not with what it claims.
  std::vector<T> values;
  while (values.size() < count) {
    const std::size_t start = values.size();
    const std::size_t size = std::min<std::uint64_t>(count, 8 * start + (1 << 20));
    values.reserve(size);
    values.resize(size);
    const std::span space(reinterpret_cast<char*>(values.data() + start), (size - start) * sizeof(T));
    if (stream.read(space) != space.size())
      throw InputError("{}: the wave function is truncated", stream.name());
  }
  return values;
}

template <class T>
std::vector<T> read_checked(ByteStream& stream, std::uint64_t count) {
  std::vector<T> values = read_array<T>(stream, count);
  if (!std::ranges::equal(read_array<std::uint64_t>(stream, 2), hash_of(std::as_bytes(std::span(values)))))
    throw InputError("{}: the wave function is damaged: a checksum does not match", stream.name());
  return values;
}

}  // namespace

void store_wave_function(const std::filesystem::path& path, const WaveFunction& wave_function) {
  const DeterminantList& list = wave_function.determinants;
  std::vector<double> energies;
  for (const WaveFunction::State& state : wave_function.states) energies.push_back(state.energy);
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(kStoredMagic)));
  file.write(std::as_bytes(std::span(&kStoredVersion, 1)));
  write_checked<std::uint64_t>(file, {std::uint64_t(list.alpha.orbitals()), list.size(), energies.size()});
  write_checked(file, energies);
  write_checked(file, list.alpha.bits());
  write_checked(file, list.beta.bits());
  for (const WaveFunction::State& state : wave_function.states) write_checked(file, state.coefficients);
  file.commit();
}

WaveFunction load_wave_function(ByteStream& stream) {
  read_array<char>(stream, kStoredMagic.size());
  const std::uint64_t version = read_array<std::uint64_t>(stream, 1)[0];
  if (version != kStoredVersion)
    throw InputError("{}: the wave function has format version {}, and this sigmaq reads up to {}",
                     stream.name(), version, kStoredVersion);
  const std::vector<std::uint64_t> sizes = read_checked<std::uint64_t>(stream, 3);
  const std::uint64_t count = sizes[1];
  if (sizes[0] < 1 || sizes[0] > kMostOrbitals || count >> 48 != 0)
    throw InputError("{}: the wave function claims {} determinants in {} orbitals", stream.name(), count,
                     sizes[0]);
  const int orbitals = int(sizes[0]);
  const std::vector<double> energies = read_checked<double>(stream, sizes[2]);
  WaveFunction result;
  result.determinants.alpha = StringList(orbitals, read_checked<Word>(stream, count * words_for(orbitals)));
  result.determinants.beta = StringList(orbitals, read_checked<Word>(stream, count * words_for(orbitals)));
  for (const double energy : energies) {
    result.states.push_back({energy, read_checked<double>(stream, count)});
    if (!std::ranges::all_of(result.states.back().coefficients, [](double c) { return std::isfinite(c); }))
      throw InputError("{}: state {} has a coefficient that is not finite", stream.name(),
                       result.states.size());
  }
  return result;
}

}  // namespace sigmaq
