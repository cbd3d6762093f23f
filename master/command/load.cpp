#include "master/command/load.h"

#include "common/formats/lists.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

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

Loaded load(const Request& request, bool only_starts) {
  Loaded loaded;
  loaded.input = read_input(request.input, request.resources);
  const System& system = loaded.input.system;
  loaded.orbitals = choose_orbitals(loaded.input, request.frozen, request.active, request.input.string());
  SpaceChoice space = choose_space(request, loaded);
  loaded.is_listed = !std::holds_alternative<int>(space);
  StateChoice states = request.states;
  if (only_starts && loaded.is_listed) states.multiplicity = states.irrep = std::nullopt;
  loaded.problem =
      make_problem(loaded.orbitals.reduce(system), std::move(space), states, request.resources.memory);
  if (request.guess) {
    WaveFunction guess = read_list(*request.guess, system, loaded.orbitals);
    if (guess.states.empty())
      throw InputError("{}: it has no coefficients to start from", request.guess->string());
    loaded.guess = over_active_orbitals(std::move(guess), loaded.orbitals, nullptr);
  }
  if (loaded.guess.states.size() > request.states.roots + 1)
    loaded.guess.states.resize(request.states.roots + 1);
  const std::size_t stored =
      (request.output || request.densities ? request.states.roots : 0) + loaded.guess.states.size();
  loaded.memory = plan_memory(loaded.problem, request.resources, {request.local_work, stored});
  return loaded;
}

}  // namespace sigmaq
