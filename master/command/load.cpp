#include "master/command/load.h"

#include "common/formats/lists.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

ActiveSpace choose_orbitals(const Input& input, const Request& request) {
  const System& system = input.system;
  const int all = system.integrals.orbitals;
  std::vector<int> order =
      request.frozen != 0 || request.active ? orbitals_by_energy(system) : orbitals_as_given(system);
  std::erase_if(order, [&](int p) {
    return std::ranges::count(input.core_orbitals, p) + std::ranges::count(input.deleted_orbitals, p) != 0;
  });
  const int active = request.active.value_or(int(order.size()) - request.frozen);
  if (active < 0 || request.frozen + active > std::ssize(order))
    throw InputError("--frozen and --active ask for {} orbitals, but {} has {}",
                     request.frozen + std::max(active, 0), request.input.string(), order.size());
  ActiveSpace space{
      all, input.core_orbitals, {order.begin() + request.frozen, order.begin() + request.frozen + active}};
  space.frozen.insert(space.frozen.end(), order.begin(), order.begin() + request.frozen);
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

void multiply_by_frozen_phases(WaveFunction& active, const ActiveSpace& orbitals) {
  for (std::size_t d = 0; d < active.determinants.size() && !active.states.empty(); ++d)
    if (orbitals.phase(active.determinants.alpha[d]) != orbitals.phase(active.determinants.beta[d]))
      for (auto& state : active.states) state.coefficients[d] = -state.coefficients[d];
}

// Leaves out the determinants that break the active space, which only a guess may have.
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
  kept.determinants = {orbitals.reduce(kept.determinants.alpha), orbitals.reduce(kept.determinants.beta)};
  multiply_by_frozen_phases(kept, orbitals);
  return kept;
}

WaveFunction read_list(const std::filesystem::path& path, const System& system, const ActiveSpace& orbitals) {
  const int electrons = system.electrons[kAlpha] + system.electrons[kBeta];
  std::vector<Shape> shapes{{orbitals.all_orbitals, electrons}};
  if (!orbitals.is_everything())
    shapes.push_back({int(orbitals.active.size()), electrons - 2 * int(orbitals.frozen.size())});
  return read_determinants(path, shapes);
}

StringList read_active_strings(const std::filesystem::path& path, int electrons,
                               const ActiveSpace& orbitals) {
  std::vector<StringShape> shapes{{orbitals.all_orbitals, electrons}};
  if (!orbitals.is_everything())
    shapes.push_back({int(orbitals.active.size()), electrons - int(orbitals.frozen.size())});
  StringList strings = read_strings(path, shapes);
  if (strings.orbitals() == std::ssize(orbitals.active)) return strings;
  for (std::size_t i = 0; i < strings.size(); ++i)
    if (!orbitals.admits(strings[i]))
      throw InputError("{}: string {} empties a frozen orbital or fills one outside the active space",
                       path.string(), i + 1);
  return orbitals.reduce(strings);
}

// A list's own coefficients become the guess.
SpaceChoice choose_space(const Request& request, Loaded& loaded) {
  const System& system = loaded.input.system;
  if (request.alpha_strings) {
    if (!request.beta_strings && system.electrons[kAlpha] != system.electrons[kBeta])
      throw InputError("there are {} alpha and {} beta electrons, so --beta-strings is needed too",
                       system.electrons[kAlpha], system.electrons[kBeta]);
    loaded.space_name = "string product";
    const StringList alpha =
        read_active_strings(*request.alpha_strings, system.electrons[kAlpha], loaded.orbitals);
    return StringProduct{
        alpha, request.beta_strings
                   ? read_active_strings(*request.beta_strings, system.electrons[kBeta], loaded.orbitals)
                   : alpha};
  }
  if (!request.determinants &&
      (request.excitation_level || loaded.input.wave_function.determinants.size() == 0)) {
    const int level = request.excitation_level.value_or(kFullCi);
    loaded.space_name = space_name(level);
    return level;
  }
  loaded.space_name = "list";
  const std::filesystem::path path = request.determinants.value_or(request.input);
  WaveFunction list = over_active_orbitals(
      request.determinants ? read_list(path, system, loaded.orbitals) : std::move(loaded.input.wave_function),
      loaded.orbitals, &path);
  if (!list.states.empty()) loaded.guess = list;
  return std::move(list.determinants);
}

}  // namespace

Loaded load(const Request& request) {
  Loaded loaded;
  loaded.input = read_input(request.input, request.resources);
  const System& system = loaded.input.system;
  loaded.orbitals = choose_orbitals(loaded.input, request);
  loaded.problem = make_problem(loaded.orbitals.reduce(system), choose_space(request, loaded), request.states,
                                request.resources.memory);
  if (request.guess) {
    WaveFunction guess = read_list(*request.guess, system, loaded.orbitals);
    if (guess.states.empty())
      throw InputError("{}: it has no coefficients to start from", request.guess->string());
    loaded.guess = over_active_orbitals(std::move(guess), loaded.orbitals, nullptr);
  }
  if (loaded.guess.states.size() > request.states.roots + 1)
    loaded.guess.states.resize(request.states.roots + 1);
  const std::size_t stored = (request.output ? request.states.roots : 0) + loaded.guess.states.size();
  loaded.memory = plan_memory(loaded.problem, request.resources, {request.local_work, stored});
  return loaded;
}

WaveFunction over_all_orbitals(WaveFunction wave_function, const ActiveSpace& orbitals) {
  if (orbitals.is_everything()) return wave_function;
  multiply_by_frozen_phases(wave_function, orbitals);
  wave_function.determinants = {orbitals.expand(wave_function.determinants.alpha),
                                orbitals.expand(wave_function.determinants.beta)};
  return wave_function;
}

}  // namespace sigmaq
