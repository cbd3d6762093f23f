#include "master/api/hamiltonian.h"

#include <cmath>

#include "common/chemistry/spin.h"
#include "master/api/call.h"
#include "master/api/determinants.h"
#include "master/density/natural_orbitals.h"
#include "master/driver/wave_functions.h"

namespace sigmaq::api {
namespace {

std::shared_ptr<const Hamiltonian::Data> data_of(ActiveHamiltonian active) {
  return std::make_shared<const Hamiltonian::Data>(Hamiltonian::Data{std::move(active)});
}

void check_rotation(const std::vector<double>& u, const std::vector<int>& irreps) {
  constexpr double kRounding = 1e-9;
  const std::size_t n = irreps.size();
  if (u.size() != n * n) throw InputError("a rotation of {} orbitals needs {} numbers", n, n * n);
  for (std::size_t p = 0; p < n; ++p)
    for (std::size_t q = 0; q <= p; ++q) {
      double overlap = 0;
      for (std::size_t k = 0; k < n; ++k) {
        const double term = u[p * n + k] * u[q * n + k];
        if (irreps[p] != irreps[q] && std::abs(term) > kRounding)
          throw InputError("new orbital {} mixes orbitals {} and {}, whose irreps differ", k, q, p);
        overlap += term;
      }
      if (!(std::abs(overlap - (p == q ? 1 : 0)) < kRounding))
        throw InputError("the rotation is not orthogonal");
    }
}

}  // namespace

Hamiltonian::Hamiltonian(const Arrays& arrays)
    : data_(reporting_bad_input(
          [&] { return data_of(choose_active(std::make_shared<const Input>(input_from(arrays)), {})); })) {}

Hamiltonian Hamiltonian::read(const std::filesystem::path& path, const Machines& machines) {
  return Hamiltonian(reporting_bad_input([&] {
    Call call(machines);
    auto input = std::make_shared<const Input>(read_input(path, call.run().workplace().resources));
    // The process may change its folder before a wave function is written beside what the file holds.
    return data_of(choose_active(std::move(input), path == "-" ? path : std::filesystem::absolute(path)));
  }));
}

Hamiltonian Hamiltonian::active_space(int frozen, std::optional<int> active) const {
  return Hamiltonian(reporting_bad_input(
      [&] { return data_of(choose_active(data_->active.input, data_->active.file, frozen, active)); }));
}

Hamiltonian Hamiltonian::with_spin_penalty(double strength) const {
  if (!is_restricted()) throw BadInput("a spin penalty needs restricted orbitals");
  if (!std::isfinite(strength)) throw BadInput("the spin penalty is not a finite number");
  auto data = std::make_shared<Data>(*data_);
  data->active.system.integrals =
      sigmaq::with_spin_penalty(data_->active.system.integrals, strength, std::ranges::min(electrons()));
  return Hamiltonian(std::move(data));
}

Hamiltonian Hamiltonian::rotated(const std::vector<double>& orbitals) const {
  return Hamiltonian(reporting_bad_input([&] {
    check_rotation(orbitals, data_->active.system.orbital_irreps);
    auto input = std::make_shared<Input>();
    input->system = rotate(data_->active.system, orbitals);
    return data_of(choose_active(std::move(input), {}));
  }));
}

int Hamiltonian::orbitals() const { return data_->active.system.integrals.orbitals; }
std::array<int, 2> Hamiltonian::electrons() const { return data_->active.system.electrons; }
double Hamiltonian::core_energy() const { return data_->active.system.integrals.core; }
bool Hamiltonian::is_restricted() const { return data_->active.system.integrals.is_restricted(); }
const std::vector<std::string>& Hamiltonian::notes() const { return data_->active.input->notes; }

std::vector<int> Hamiltonian::orbital_irreps() const {
  std::vector<int> irreps = data_->active.system.orbital_irreps;
  for (int& irrep : irreps) ++irrep;
  return irreps;
}

std::vector<double> Hamiltonian::one_body(int spin) const {
  if (spin != kAlpha && spin != kBeta) throw BadInput("spin must be 0 for alpha or 1 for beta");
  return data_->active.system.integrals.one_body[spin];
}

std::vector<double> Hamiltonian::two_body(int betas) const {
  if (betas < 0 || betas > 2) throw BadInput("betas must be 0, 1 or 2");
  const Integrals& integrals = data_->active.system.integrals;
  const std::size_t n = integrals.orbitals;
  if (const double bytes = 8 * std::pow(n, 4); bytes > double(allowed_resources().memory))
    throw BadInput(fmt::format("two_body with four indices would take {}", format_bytes(bytes)));
  std::vector<double> values(n * n * n * n);
  (betas == 1 ? integrals.opposite_spin : integrals.same_spin[betas / 2])
      ->for_each(
          [&](int p, int q, int r, int s, double value) { values[((p * n + q) * n + r) * n + s] = value; });
  return values;
}

WaveFunction read_wave_function(const std::filesystem::path& path, const Hamiltonian& hamiltonian) {
  return reporting_bad_input([&] {
    const ActiveHamiltonian& active = hamiltonian.data().active;
    sigmaq::WaveFunction list = take_list(path, ListUse::kSpace, {}, active, {});
    list.origin.input = fingerprint_of(active.system.integrals);
    return published(std::move(list));
  });
}

void write_wave_function(const std::filesystem::path& path, const WaveFunction& wave_function,
                         const Hamiltonian& hamiltonian) {
  reporting_bad_input([&] {
    const ActiveHamiltonian& active = hamiltonian.data().active;
    check_wave_function(wave_function);
    check_distinct(wave_function.determinants);
    const sigmaq::WaveFunction states =
        take_list(listed(wave_function), ListUse::kExpansion, "the wave function", active, {});
    const bool is_rotated = !states.origin.rotation.empty();
    WaveFunctionFile(path, active, is_rotated).write(in_parts(states));
  });
}

}  // namespace sigmaq::api
