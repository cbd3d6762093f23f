#include "master/driver/density_files.h"

#include <cmath>
#include <system_error>

#include "common/formats/npy.h"
#include "common/formats/output.h"
#include "common/support/atomic_file.h"
#include "common/support/errors.h"
#include "master/solver/logged_densities.h"

namespace sigmaq {
namespace {

constexpr Setting kRdm{"rdm"};

bool names_a_folder(const std::filesystem::path& path) {
  std::error_code absent;
  return !path.has_filename() || std::filesystem::is_directory(path, absent);
}

// Calls visit(bra, ket) for each state with itself and, if transitions are wanted, with each later one.
template <class Visit>
void for_each_state_pair(std::size_t states, bool has_transitions, const Visit& visit) {
  for (std::size_t state = 0; state < states; ++state) visit(state, state);
  for (std::size_t bra = 0; bra < states && has_transitions; ++bra)
    for (std::size_t ket = bra + 1; ket < states; ++ket) visit(bra, ket);
}

}  // namespace

DensityFiles::DensityFiles(const Request& request, const ActiveHamiltonian& hamiltonian,
                           Destinations& destinations, const Resources& resources)
    : request_(request),
      wanted_(request.rdm.value()),
      hamiltonian_(hamiltonian),
      as_read_(hamiltonian.input->system),
      orbitals_(hamiltonian.orbitals),
      is_trexio_(has_trexio_extension(wanted_.path)) {
  if (orbitals_.active.empty()) throw InputError("{} needs an active orbital, and all are frozen", kRdm);
  require_density_fit(dense_orbitals(), wanted_.order, resources);
  if (is_trexio_)
    check_trexio(destinations);
  else
    check_arrays(destinations);
}

// Each state is sorted into a space, and a bra and a ket then pass through a job.
MemoryUse DensityFiles::memory_use(const Problem& problem) const {
  constexpr double kToSort = 32;
  constexpr double kInAJob = 24;
  const double in_jobs = wanted_.order == 1 ? 0 : kInAJob * (wanted_.has_transitions ? 2 : 1);
  const double tables = wanted_.order == 1 ? 0 : two_body_density_bytes(dense_orbitals());
  // The file of a later state is made from the first one's, whose states are read whole.
  const bool rereads_states = joins_output() && request_.all_roots() > 1;
  return {true, 8.0 * request_.all_roots() + kToSort + in_jobs,
          tables + (request_.goal ? 0 : 2 * space_bytes(problem.shape)),
          LoggedDensities::suit(problem) && !rereads_states};
}

std::filesystem::path DensityFiles::array_path(std::size_t bra, std::size_t ket,
                                               std::string_view name) const {
  const std::string file = bra == ket ? fmt::format("state{}.{}.npy", bra + 1, name)
                                      : fmt::format("state{}-{}.{}.npy", bra + 1, ket + 1, name);
  if (names_a_folder(wanted_.path)) return wanted_.path / file;
  std::filesystem::path stem = wanted_.path;
  if (stem.extension() == ".npy") stem.replace_extension();
  return stem += "." + file;
}

// Each name starts with "rdm" and its order. Sums over spin mean nothing if each spin has its own orbitals.
std::vector<std::string_view> DensityFiles::array_names() const {
  const bool has_sums = as_read_.integrals.is_restricted();
  std::vector<std::string_view> names;
  if (has_sums) names = {"rdm1", "rdm2"};
  if (wanted_.by_spin || !has_sums)
    names.insert(names.end(), {"rdm1a", "rdm1b", "rdm2aa", "rdm2ab", "rdm2bb"});
  if (wanted_.order == 1)
    std::erase_if(names, [](std::string_view name) { return name.starts_with("rdm2"); });
  return names;
}

void DensityFiles::check_trexio(Destinations& destinations) const {
  if (!suits_trexio(as_read_.integrals))
    throw InputError("TREXIO takes only restricted, 8-fold integrals: give {} a name for .npy files", kRdm);
  for (int state = 0; state < request_.all_roots(); ++state) {
    if (!joins_output()) destinations.claim(kRdm, trexio_state_path(wanted_.path, state));
    check_output_path(trexio_state_path(wanted_.path, state), as_read_);
  }
}

void DensityFiles::check_arrays(Destinations& destinations) const try {
  if (std::filesystem::is_other(wanted_.path))
    throw InputError("{} writes several files, so it cannot go to the pipe or device {}", kRdm,
                     wanted_.path.string());
  if (!wanted_.path.has_filename()) std::filesystem::create_directory(wanted_.path);
  const std::filesystem::path first = std::filesystem::absolute(array_path(0, 0, array_names().front()));
  const AtomicFile trial(first);
  double bytes = 0;
  for_each_state_pair(request_.all_roots(), wanted_.has_transitions, [&](std::size_t bra, std::size_t ket) {
    for (const std::string_view name : array_names()) {
      const std::filesystem::path path = array_path(bra, ket, name);
      destinations.claim(kRdm, path);
      if (std::filesystem::is_directory(path))
        throw InputError("cannot write {}: it is a directory", path.string());
      if (!std::filesystem::exists(path))
        bytes += sizeof(double) * std::pow(double(orbitals_.active.size()), name.starts_with("rdm1") ? 2 : 4);
    }
  });
  if (const auto room = double(std::filesystem::space(first.parent_path()).available); bytes > room)
    throw InputError("{} needs {} of disk, and {} has {}", kRdm, format_bytes(bytes),
                     first.parent_path().string(), format_bytes(room));
} catch (const std::system_error& error) {
  throw InputError("{} {}: {}", kRdm, wanted_.path.string(), error.code().message());
}

template <class TwoBody>
void DensityFiles::write_arrays(std::size_t bra, std::size_t ket, const DensityMatrices& one_particle,
                                const TwoBody& two_particle) const {
  const std::size_t n = one_particle.orbitals;
  for (const std::string_view name : array_names()) {
    const bool is_one_particle = name.starts_with("rdm1");
    // The name ends in the spin of each particle, unless it is a sum.
    const auto has = [letters = name.substr(4)](int particle, Spin spin) {
      return letters.empty() || letters[particle] == (spin == kAlpha ? 'a' : 'b');
    };
    const auto add_slab = [&](std::size_t p, std::span<double> slab) {
      for (const Spin first : {kAlpha, kBeta}) {
        if (!has(0, first)) continue;
        for (std::size_t q = 0; q < n && is_one_particle; ++q)
          slab[q] += one_particle.one_body[first][p * n + q];
        for (const Spin second : {kAlpha, kBeta})
          if (!is_one_particle && has(1, second)) two_particle.add_slab({first, second}, p, slab);
      }
    };
    write_npy(array_path(bra, ket, name), std::vector(is_one_particle ? 2 : 4, n), add_slab);
  }
}

bool DensityFiles::joins_output() const {
  return is_trexio_ && request_.output && is_one_file(*request_.output, wanted_.path);
}

void DensityFiles::write_trexio(std::size_t state, const DensityMatrices& matrices,
                                const StatesInParts& states, const System& whole) const {
  const int frozen = int(orbitals_.frozen.size());
  const std::array electrons{frozen + states.electrons[kAlpha], frozen + states.electrons[kBeta]};
  write_trexio_densities(wanted_.path,
                         {matrices, orbitals_, electrons, wanted_.by_spin, state, states.energies.size()},
                         joins_output() ? wanted_.path : hamiltonian_.file.value_or("-"), whole);
}

void DensityFiles::write(const StatesInParts& states,
                         const std::function<PackedDensities(std::size_t, std::size_t)>& find,
                         const Integrals& solved, const std::optional<System>& system_in_output,
                         const Stopwatch& clock, const Monitor& monitor) const {
  const bool stays_rotated = system_in_output && joins_output();
  const bool turns_back = !states.origin.rotation.empty() && !stays_rotated;
  double writing_seconds = 0;
  double energy_error = 0;
  for_each_state_pair(states.energies.size(), wanted_.has_transitions, [&](std::size_t bra, std::size_t ket) {
    const PackedDensities packed = find(bra, ket);
    const Stopwatch writing;
    if (bra == ket && wanted_.order == 2)
      energy_error = std::max(energy_error, std::abs(packed.energy(solved) - states.energies[bra]));
    if (is_trexio_ || turns_back) {
      const DensityMatrices matrices =
          turns_back ? in_old_orbitals(packed.dense(), states.origin.rotation) : packed.dense();
      if (is_trexio_)
        write_trexio(bra, matrices, states, stays_rotated ? *system_in_output : as_read_);
      else
        write_arrays(bra, ket, matrices, matrices);
    } else {
      write_arrays(bra, ket, packed.one_particle, packed);
    }
    writing_seconds += writing.seconds();
  });
  monitor.note(Notice(
      "density matrices: found in {:.4f} s{}; written in {:.4f} s, and the first file is {}",
      clock.seconds() - writing_seconds,
      wanted_.order == 2 ? fmt::format(", and give each energy within {:.1e}", energy_error) : "",
      writing_seconds, (is_trexio_ ? wanted_.path : array_path(0, 0, array_names().front())).string()));
}

}  // namespace sigmaq
