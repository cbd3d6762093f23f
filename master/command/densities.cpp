#include "master/command/densities.h"

#include <cmath>
#include <system_error>

#include "common/formats/npy.h"
#include "common/formats/output.h"
#include "common/support/atomic_file.h"
#include "common/support/errors.h"
#include "common/support/parallel.h"
#include "common/support/progress.h"
#include "master/command/request.h"
#include "master/density/density_calculator.h"

namespace sigmaq {
namespace {

bool are_one_place(const std::filesystem::path& first, const std::filesystem::path& second) {
  std::error_code absent;
  const auto whole = [&](const std::filesystem::path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), absent) / "";
  };
  return std::filesystem::equivalent(first, second, absent) || whole(first) == whole(second);
}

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

options::options_description density_options() {
  options::options_description described("Density matrices", 100);
  described.add_options()  //
      ("rdm", options::value<std::string>()->value_name("PATH"),
       "write each state's: to TREXIO if PATH ends in .h5 or .trexio, else to PATH.state1.rdm1.npy and so "
       "on")  //
      ("rdm-order", options::value<int>()->value_name("1|2"),
       "one-particle matrices alone, or both (default)")  //
      ("rdm-spin", "also write the part of each spin")    //
      ("rdm-transitions", "also write those between each two states");
  return described;
}

std::optional<DensityRequest> parse_density_request(const options::variables_map& given) {
  for (const char* name : {"rdm-order", "rdm-spin", "rdm-transitions"})
    if (given.count(name) > given.count("rdm")) throw InputError("--{} needs --rdm", name);
  if (given.count("rdm") == 0) return std::nullopt;
  const DensityRequest request{given["rdm"].as<std::string>(),
                               given.count("rdm-order") != 0 ? given["rdm-order"].as<int>() : 2,
                               given.count("rdm-spin") != 0, given.count("rdm-transitions") != 0};
  if (request.path.empty() || request.path == "-")
    throw InputError("--rdm needs the name of a file or a folder");
  if (request.order != 1 && request.order != 2)
    throw InputError("--rdm-order is {}, but must be 1 or 2", request.order);
  if (request.has_transitions && has_trexio_extension(request.path))
    throw InputError("TREXIO 2.2 has no place for --rdm-transitions: give --rdm a name for .npy files");
  return request;
}

DensityOutput::DensityOutput(const Request& request, const System& as_read, const ActiveSpace& orbitals)
    : request_(request),
      wanted_(request.densities.value()),
      as_read_(as_read),
      orbitals_(orbitals),
      is_trexio_(has_trexio_extension(wanted_.path)) {
  if (wanted_.has_transitions && request.states.roots < 2)
    throw InputError("--rdm-transitions needs --roots 2 or more");
  if (orbitals.active.empty()) throw InputError("--rdm needs an active orbital, and all are frozen");
  require_density_fit(dense_orbitals(), wanted_.order, request.resources);
  if (is_trexio_)
    check_trexio();
  else
    check_arrays();
}

bool DensityOutput::can_use_index(std::size_t index_bytes, double room) const {
  return needs_executor() && double(index_bytes) + two_body_density_bytes(dense_orbitals()) <= room;
}

std::filesystem::path DensityOutput::array_path(std::size_t bra, std::size_t ket,
                                                std::string_view name) const {
  const std::string file = bra == ket ? fmt::format("state{}.{}.npy", bra + 1, name)
                                      : fmt::format("state{}-{}.{}.npy", bra + 1, ket + 1, name);
  if (names_a_folder(wanted_.path)) return wanted_.path / file;
  std::filesystem::path stem = wanted_.path;
  if (stem.extension() == ".npy") stem.replace_extension();
  return stem += "." + file;
}

// Each name starts with "rdm" and its order. Sums over spin mean nothing if each spin has its own orbitals.
std::vector<std::string_view> DensityOutput::array_names() const {
  const bool has_sums = as_read_.integrals.is_restricted();
  std::vector<std::string_view> names;
  if (has_sums) names = {"rdm1", "rdm2"};
  if (wanted_.by_spin || !has_sums)
    names.insert(names.end(), {"rdm1a", "rdm1b", "rdm2aa", "rdm2ab", "rdm2bb"});
  if (wanted_.order == 1)
    std::erase_if(names, [](std::string_view name) { return name.starts_with("rdm2"); });
  return names;
}

void DensityOutput::check_no_clash(const std::filesystem::path& path) const {
  for (const auto& source :
       {Request::OptionalPath(request_.input), request_.determinants, request_.alpha_strings,
        request_.beta_strings, request_.job_file, request_.guess})
    if (source && are_one_place(*source, path))
      throw InputError("--rdm would replace the input {}", source->string());
  if (request_.json && are_one_place(*request_.json, path))
    throw InputError("--json and --rdm name the same file");
  if (request_.output && are_one_place(*request_.output, path) && !(is_trexio_ && path == wanted_.path))
    throw InputError("--rdm would replace the --output {}", path.string());
}

void DensityOutput::check_trexio() const {
  if (!suits_trexio(as_read_.integrals))
    throw InputError("TREXIO takes only restricted, 8-fold integrals: give --rdm a name for .npy files");
  for (std::size_t state = 0; state < request_.states.roots; ++state) {
    check_no_clash(trexio_state_path(wanted_.path, state));
    check_output_path(trexio_state_path(wanted_.path, state), as_read_);
  }
}

void DensityOutput::check_arrays() const try {
  if (std::filesystem::is_other(wanted_.path))
    throw InputError("--rdm writes several files, so it cannot go to the pipe or device {}",
                     wanted_.path.string());
  if (!wanted_.path.has_filename()) std::filesystem::create_directory(wanted_.path);
  const std::filesystem::path first = std::filesystem::absolute(array_path(0, 0, array_names().front()));
  const AtomicFile trial(first);
  double bytes = 0;
  for_each_state_pair(request_.states.roots, wanted_.has_transitions, [&](std::size_t bra, std::size_t ket) {
    for (const std::string_view name : array_names()) {
      const std::filesystem::path path = array_path(bra, ket, name);
      check_no_clash(path);
      if (std::filesystem::is_directory(path))
        throw InputError("cannot write {}: it is a directory", path.string());
      if (!std::filesystem::exists(path))
        bytes += sizeof(double) * std::pow(double(orbitals_.active.size()), name.starts_with("rdm1") ? 2 : 4);
    }
  });
  if (const auto room = double(std::filesystem::space(first.parent_path()).available); bytes > room)
    throw InputError("--rdm needs {} of disk, and {} has {}", format_bytes(bytes),
                     first.parent_path().string(), format_bytes(room));
} catch (const std::system_error& error) {
  throw InputError("--rdm {}: {}", wanted_.path.string(), error.code().message());
}

template <class TwoBody>
void DensityOutput::write_arrays(std::size_t bra, std::size_t ket, const DensityMatrices& one_particle,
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

bool DensityOutput::joins_output() const {
  return is_trexio_ && request_.output && are_one_place(*request_.output, wanted_.path);
}

void DensityOutput::write_trexio(std::size_t state, const DensityMatrices& matrices,
                                 const WaveFunction& states, const System& whole) const {
  const DeterminantList& list = states.determinants;
  const int frozen = int(orbitals_.frozen.size());
  const std::array electrons{frozen + electrons_in(list.alpha[0]), frozen + electrons_in(list.beta[0])};
  write_trexio_densities(wanted_.path,
                         {matrices, orbitals_, electrons, wanted_.by_spin, state, states.states.size()},
                         joins_output() ? wanted_.path : request_.input, whole);
}

void DensityOutput::write(const WaveFunction& states, const System& solved, const Symmetry& symmetry,
                          Executor& executor, const std::function<bool()>& stop_requested,
                          StateOrbitals natural) const {
  write_all(
      states, solved, [&] { return WaveFunctionDensities(states, symmetry, executor, request_.resources); },
      stop_requested, natural);
}

void DensityOutput::write(const WaveFunction& states, const Problem& problem, Executor& executor,
                          const std::function<bool()>& stop_requested) const {
  if (problem.given_alpha_electrons != problem.shape.electrons[kAlpha])
    return write(states, problem.system, problem.symmetry, executor, stop_requested);
  write_all(states, problem.system,
            [&] { return WaveFunctionDensities(states, build_space(problem), executor, request_.resources); },
            stop_requested, {});
}

void DensityOutput::write_all(const WaveFunction& states, const System& solved,
                              const std::function<WaveFunctionDensities()>& prepare,
                              const std::function<bool()>& stop_requested, StateOrbitals natural) const {
  const LoopCheck stop_check([&] {
    if (stop_requested()) throw Stopped("stopped by a signal, before all density matrices were written");
  });
  const bool stays_natural = natural.in_output != nullptr && joins_output();
  const NaturalOrbitals* const rotation = stays_natural ? nullptr : natural.rotation;
  const Stopwatch clock;
  WaveFunctionDensities densities = prepare();
  double writing_seconds = 0;
  double energy_error = 0;
  for_each_state_pair(states.states.size(), wanted_.has_transitions, [&](std::size_t bra, std::size_t ket) {
    const PackedDensities packed = densities.packed(bra, ket, wanted_.order);
    const Stopwatch writing;
    if (bra == ket && wanted_.order == 2)
      energy_error =
          std::max(energy_error, std::abs(packed.energy(solved.integrals) - states.states[bra].energy));
    if (is_trexio_ || rotation != nullptr) {
      const DensityMatrices matrices =
          rotation == nullptr ? packed.dense() : in_old_orbitals(packed.dense(), *rotation);
      if (is_trexio_)
        write_trexio(bra, matrices, states, stays_natural ? *natural.in_output : as_read_);
      else
        write_arrays(bra, ket, matrices, matrices);
    } else {
      write_arrays(bra, ket, packed.one_particle, packed);
    }
    writing_seconds += writing.seconds();
  });
  show_note(fmt::format(
      "density matrices: found in {:.4f} s{}; written in {:.4f} s, and the first file is {}",
      clock.seconds() - writing_seconds,
      wanted_.order == 2 ? fmt::format(", and give each energy within {:.1e}", energy_error) : "",
      writing_seconds, (is_trexio_ ? wanted_.path : array_path(0, 0, array_names().front())).string()));
}

std::string occupation_lines(std::size_t state, const NaturalOccupations& occupations) {
  constexpr std::size_t kInALine = 10;
  std::string text;
  const auto show = [&](const std::vector<double>& values, std::string_view spin) {
    if (!values.empty()) text += fmt::format("\nnatural occupations of state {}{}\n", state + 1, spin);
    for (std::size_t i = 0; i < values.size(); ++i)
      text += fmt::format("{:>10.6f}{}", values[i],
                          (i + 1) % kInALine == 0 || i + 1 == values.size() ? "\n" : "");
  };
  show(occupations.total, "");
  show(occupations.by_spin[kAlpha], ", alpha");
  show(occupations.by_spin[kBeta], ", beta");
  return text;
}

}  // namespace sigmaq
