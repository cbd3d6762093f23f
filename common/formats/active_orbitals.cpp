#include "common/formats/active_orbitals.h"

#include <algorithm>

#include "common/formats/shapes.h"
#include "common/formats/stored_wave_function.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

void multiply_by_frozen_phases(WaveFunction& active, const ActiveSpace& orbitals) {
  for (std::size_t d = 0; d < active.determinants.size() && !active.states.empty(); ++d)
    if (orbitals.phase(active.determinants.alpha[d]) != orbitals.phase(active.determinants.beta[d]))
      for (auto& state : active.states) state.coefficients[d] = -state.coefficients[d];
}

std::vector<Shape> accepted_shapes(const System& system, const ActiveSpace& orbitals) {
  const int electrons = system.electrons[kAlpha] + system.electrons[kBeta];
  std::vector<Shape> shapes{{orbitals.all_orbitals, electrons}};
  if (!orbitals.is_everything())
    shapes.push_back({int(orbitals.active.size()), electrons - 2 * int(orbitals.frozen.size())});
  return shapes;
}

}  // namespace

ActiveSpace choose_orbitals(const Input& input, int frozen_count, std::optional<int> active_count,
                            std::string_view name) {
  const System& system = input.system;
  const int all = system.integrals.orbitals;
  std::vector<int> order =
      frozen_count != 0 || active_count ? orbitals_by_energy(system) : orbitals_as_given(system);
  std::erase_if(order, [&](int p) {
    return std::ranges::count(input.core_orbitals, p) + std::ranges::count(input.deleted_orbitals, p) != 0;
  });
  const int active = active_count.value_or(int(order.size()) - frozen_count);
  if (active < 0 || frozen_count + active > std::ssize(order))
    throw InputError("{} and {} ask for {} orbitals, but {} has {}", Setting{"frozen"}, Setting{"active"},
                     frozen_count + std::max(active, 0), name, order.size());
  ActiveSpace space{
      all, input.core_orbitals, {order.begin() + frozen_count, order.begin() + frozen_count + active}};
  space.frozen.insert(space.frozen.end(), order.begin(), order.begin() + frozen_count);
  std::ranges::sort(space.frozen);
  std::ranges::sort(space.active);
  const auto [fewer, more] = std::minmax(system.electrons[kAlpha], system.electrons[kBeta]);
  const int frozen = int(space.frozen.size());
  if (frozen > fewer)
    throw InputError("cannot freeze {} orbitals: only {} are doubly occupied", frozen, fewer);
  if (more - frozen > active)
    throw InputError("{} electrons of one spin do not fit in {} active orbitals", more - frozen, active);
  return space;
}

WaveFunction over_active_orbitals(WaveFunction given, const ActiveSpace& orbitals,
                                  const std::filesystem::path* must_fit) {
  const DeterminantList& list = given.determinants;
  if (list.size() == 0 || list.alpha.orbitals() == std::ssize(orbitals.active)) return given;
  WaveFunction kept{{StringList(orbitals.all_orbitals), StringList(orbitals.all_orbitals)}, {}};
  kept.states.resize(given.states.size());
  for (std::size_t d = 0; d < list.size(); ++d) {
    if (!orbitals.admits(list.alpha[d]) || !orbitals.admits(list.beta[d])) {
      if (must_fit == nullptr) continue;
      throw InputError("{}: determinant {} empties a frozen orbital or fills one outside the active space",
                       must_fit->string(), d + 1);
    }
    kept.determinants.alpha.push_back(list.alpha[d]);
    kept.determinants.beta.push_back(list.beta[d]);
    for (std::size_t k = 0; k < given.states.size(); ++k)
      kept.states[k].coefficients.push_back(given.states[k].coefficients[d]);
  }
  given = {};
  kept.determinants = {orbitals.reduce(kept.determinants.alpha), orbitals.reduce(kept.determinants.beta)};
  multiply_by_frozen_phases(kept, orbitals);
  return kept;
}

WaveFunction read_list(const std::filesystem::path& path, const System& system, const ActiveSpace& orbitals) {
  return read_determinants(path, accepted_shapes(system, orbitals));
}

std::optional<StatesInParts> open_long_list(const std::filesystem::path& path, const System& system,
                                            const ActiveSpace& orbitals) {
  std::optional<StatesInParts> states = open_long_wave_function(path);
  if (states) check_determinants(path.string(), *states, accepted_shapes(system, orbitals));
  return states;
}

WaveFunction over_all_orbitals(WaveFunction wave_function, const ActiveSpace& orbitals) {
  if (orbitals.is_everything()) return wave_function;
  multiply_by_frozen_phases(wave_function, orbitals);
  wave_function.determinants = {orbitals.expand(wave_function.determinants.alpha),
                                orbitals.expand(wave_function.determinants.beta)};
  return wave_function;
}

StatesInParts over_all_orbitals(StatesInParts states, const ActiveSpace& orbitals) {
  states.orbitals = orbitals.all_orbitals;
  for (int& electrons : states.electrons) electrons += int(orbitals.frozen.size());
  states.read = [orbitals, read = states.read](Interval wanted, const StatesInParts::Visit& visit) {
    read(wanted, [&](WaveFunction part) { visit(over_all_orbitals(std::move(part), orbitals)); });
  };
  return states;
}

}  // namespace sigmaq
