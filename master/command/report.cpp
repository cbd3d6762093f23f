#include "master/command/report.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "common/support/program.h"
#include "master/command/selection_table.h"

namespace sigmaq {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kElectronVoltsInHartree = 27.211386245988;

std::string occupations(const DeterminantList& list, std::size_t d) {
  std::string text;
  for (int p = 0; p < list.alpha.orbitals(); ++p)
    text += "0ab2"[int(occupies(list.alpha[d], p)) + 2 * int(occupies(list.beta[d], p))];
  return text;
}

double excitation_in_ev(const Solution& solution, const Solution::State& state) {
  return std::max(0.0, state.energy - solution.states.front().energy) * kElectronVoltsInHartree;
}

Json count_as_json(double count) { return count < 0x1p63 ? Json(std::llround(count)) : Json(count); }

std::string count_as_text(double count) {
  if (!(count < 1e15)) return fmt::format("{:.3g}", count);
  std::string digits = fmt::format("{:.0f}", count);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(digits.begin() + place, ',');
  return digits;
}

std::vector<int> counted_from_one(std::vector<int> orbitals) {
  for (int& orbital : orbitals) ++orbital;
  return orbitals;
}

std::string space_lines(const Loaded& loaded, std::string_view name, double determinants,
                        double added_partners, const std::set<int>& irreps) {
  const Problem& problem = loaded.problem;
  const int electrons = problem.shape.electrons[kAlpha] + problem.shape.electrons[kBeta];
  std::string text = fmt::format(
      "space        {}: {} determinant{}; {} alpha and {} beta electrons in {} orbitals; irrep {}\n", name,
      count_as_text(determinants), determinants == 1 ? "" : "s", problem.given_alpha_electrons,
      electrons - problem.given_alpha_electrons, problem.shape.orbitals, fmt::join(irreps, " "));
  if (added_partners > 0)
    text += fmt::format("completed    with {} determinants that are spin partners of those given\n",
                        count_as_text(added_partners));
  if (!loaded.orbitals.frozen.empty())
    text +=
        fmt::format("frozen       orbitals {}\n", fmt::join(counted_from_one(loaded.orbitals.frozen), " "));
  if (!loaded.orbitals.is_everything())
    text +=
        fmt::format("active       orbitals {}\n", fmt::join(counted_from_one(loaded.orbitals.active), " "));
  return text;
}

std::string space_lines(const Loaded& loaded, const std::vector<int>& irreps) {
  const Problem& problem = loaded.problem;
  std::set<int> shown;
  for (const int label : problem.labels_in_use(irreps)) shown.insert(problem.irrep_of(label));
  return space_lines(loaded, loaded.space_name, problem.determinants(irreps),
                     problem.added_spin_partners(irreps), shown);
}

std::string solution_lines(const Loaded& loaded, const Solution& solution, const Measurements& measurements,
                           const std::string& after_energies) {
  std::string text = fmt::format("{:<12} {} iterations, {} products, {:.2f} s\n",
                                 solution.converged ? "converged" : "NOT CONVERGED:", solution.iterations,
                                 solution.products, measurements.total_seconds);
  if (solution.converged && solution.states.size() < loaded.problem.states.roots)
    text += fmt::format("roots        {} were asked for, but the space holds only {}{}\n",
                        loaded.problem.states.roots, solution.states.size(),
                        loaded.problem.labels_in_use(solution.irreps()).size() <
                                std::size_t(loaded.problem.symmetry.label_count())
                            ? " in these irreps (see --irrep)"
                            : "");
  text += fmt::format("\n{:>5} {:>20} {:>12} {:>8} {:>6} {:>9}\n", "state", "energy / hartree", "above / eV",
                      "<S^2>", "irrep", "residual");
  std::string leading;
  for (std::size_t k = 0; k < solution.states.size(); ++k) {
    const Solution::State& state = solution.states[k];
    text += fmt::format("{:>5} {:>20.10f} {:>12.4f} {:>8} {:>6} {:>9.1e}\n", k + 1, state.energy,
                        excitation_in_ev(solution, state),
                        state.spin_squared ? fmt::format("{:.4f}", std::abs(*state.spin_squared)) : "-",
                        state.irrep, state.residual);
    const WaveFunction shown = over_all_orbitals(state.leading, loaded.orbitals);
    leading += fmt::format("\nleading determinants of state {}\n", k + 1);
    for (std::size_t d = 0; d < shown.determinants.size(); ++d)
      leading +=
          fmt::format("{:>12.6f}  {}\n", shown.states[0].coefficients[d], occupations(shown.determinants, d));
    leading += occupation_lines(k, state.occupations);
  }
  return text + after_energies + leading;
}

Json solution_as_json(const Loaded& loaded, const Solution& solution, const Measurements& measurements) {
  Json states = Json::array();
  for (const Solution::State& state : solution.states) {
    const WaveFunction shown = over_all_orbitals(state.leading, loaded.orbitals);
    Json leading = Json::array();
    for (std::size_t d = 0; d < shown.determinants.size(); ++d)
      leading.push_back({{"determinant", occupations(shown.determinants, d)},
                         {"coefficient", shown.states[0].coefficients[d]}});
    states.push_back({{"energy", state.energy},
                      {"s2", state.spin_squared ? Json(std::abs(*state.spin_squared)) : Json()},
                      {"irrep", state.irrep},
                      {"residual", state.residual},
                      {"excitation_ev", excitation_in_ev(solution, state)},
                      {"leading", leading}});
    const auto& [total, by_spin] = state.occupations;
    states.back()["natural_occupations"] = by_spin[kAlpha].empty() ? Json(total) : Json();
    if (!by_spin[kAlpha].empty()) states.back()["natural_occupations_by_spin"] = by_spin;
  }
  Json blocks = Json::array();
  for (std::size_t width = 1; width <= solution.product_times.size(); ++width)
    if (const auto [count, seconds, fastest] = solution.product_times[width - 1]; count != 0)
      blocks.push_back({{"vectors", width}, {"count", count}, {"seconds", seconds}, {"fastest", fastest}});
  // Most of the index is built during the first product, but it is set-up all the same.
  const double sigma = std::max(0.0, solution.sigma_seconds() - measurements.index.seconds_in_products);
  const double davidson = solution.search_seconds - solution.sigma_seconds();
  return {{"converged", solution.converged},
          {"determinants", count_as_json(loaded.problem.determinants(solution.irreps()))},
          {"added_spin_partners", count_as_json(loaded.problem.added_spin_partners(solution.irreps()))},
          {"iterations", solution.iterations},
          {"resumed_iterations", solution.resumed_iterations},
          {"sigma_products", solution.products},
          {"states", states},
          {"seconds",
           {{"total", measurements.total_seconds},
            {"setup", measurements.total_seconds - sigma - davidson - solution.analysis_seconds},
            {"index", measurements.index.seconds + measurements.index.seconds_in_products},
            {"sigma", sigma},
            {"davidson", davidson},
            {"analysis", solution.analysis_seconds}}},
          {"blocks", blocks},
          {"index_bytes", measurements.index.bytes},
          {"index_kept", measurements.index.kept},
          {"version", version()}};
}

}  // namespace

std::string text_report(const Loaded& loaded, const Solution& solution, const Measurements& measurements) {
  return space_lines(loaded, solution.irreps()) + solution_lines(loaded, solution, measurements, {});
}

std::string json_report(const Loaded& loaded, const Solution& solution, const Measurements& measurements) {
  return solution_as_json(loaded, solution, measurements).dump(2) + "\n";
}

std::string text_report(const Loaded& loaded, const Selection& selection, const Measurements& measurements) {
  const std::vector<int> irreps = selection.solution.irreps();
  return "\n" +
         space_lines(loaded, selection.natural_orbitals ? "selected in natural orbitals" : "selected",
                     double(selection.determinants), 0, {irreps.begin(), irreps.end()}) +
         solution_lines(loaded, selection.solution, measurements, estimate_lines(selection));
}

std::string json_report(const Loaded& loaded, const Selection& selection, const Measurements& measurements) {
  Json report = solution_as_json(loaded, selection.solution, measurements);
  report["determinants"] = selection.determinants;
  report["added_spin_partners"] = 0;
  for (std::size_t k = 0; k < selection.solution.states.size(); ++k) {
    Json& state = report["states"][k];
    for (const char* key : {"pt2", "pt2_error", "extrapolated", "extrapolated_error"}) state[key] = Json();
    if (selection.states.empty()) continue;
    const auto& [pt2, full_ci] = selection.states[k];
    state["pt2"] = pt2.value, state["pt2_error"] = pt2.error;
    if (full_ci) state["extrapolated"] = full_ci->value, state["extrapolated_error"] = full_ci->error;
  }
  Json& steps = report["steps"] = Json::array();
  for (const SelectionStep& step : selection.steps) {
    steps.push_back({{"determinants", step.determinants}, {"states", Json::array()}});
    for (const SelectionStep::State& state : step.states)
      steps.back()["states"].push_back(
          {{"energy", state.energy}, {"pt2", state.pt2.value}, {"pt2_error", state.pt2.error}});
  }
  report["resumed_steps"] = selection.resumed_steps;
  report["natural_orbitals"] = selection.natural_orbitals.has_value();
  report["seconds"]["setup"] = report["seconds"]["setup"].get<double>() - selection.perturbation_seconds;
  report["seconds"]["perturbation"] = selection.perturbation_seconds;
  return report.dump(2) + "\n";
}

std::string text_info(const Request& request, const Loaded& loaded) {
  const System& system = loaded.input.system;
  const Symmetry& symmetry = loaded.problem.symmetry;
  std::size_t integrals = 0;
  for (const TwoBodyIntegrals* block : system.integrals.distinct_blocks())
    integrals += block->entries().size();
  std::string text =
      fmt::format("file         {}\nformat       {}\n", request.input.string(), loaded.input.format);
  text += fmt::format("orbitals     {}, {}\n", system.integrals.orbitals,
                      system.integrals.is_restricted() ? "restricted" : "unrestricted");
  text += fmt::format("electrons    {} alpha, {} beta\n", system.electrons[kAlpha], system.electrons[kBeta]);
  text += fmt::format("integrals    {} distinct two-electron; core energy {:.10f}\n",
                      count_as_text(double(integrals)), system.integrals.core);
  text += fmt::format("irreps       {}; ISYM {}\n", fmt::join(counted_from_one(system.orbital_irreps), " "),
                      system.isym ? std::to_string(*system.isym) : "not given");
  text += fmt::format("symmetry     {} further Z2 symmetries found in the integrals\n",
                      symmetry.bits - symmetry.irrep_bits);
  text += space_lines(loaded, {});
  const MemoryPlan& memory = loaded.memory;
  text += fmt::format(
      "memory       {} at least (basis on disk), {} without disk, about {} at full speed; {} are allowed{}\n",
      format_need(memory.least), format_need(memory.least_without_disk), format_need(memory.preferred),
      format_bytes(double(request.resources.memory)),
      memory.least <= double(request.resources.memory) ? "" : ": too little");
  return text;
}

std::string json_info(const Loaded& loaded) {
  const System& system = loaded.input.system;
  const Json info{{"format", loaded.input.format},
                  {"orbitals", system.integrals.orbitals},
                  {"electrons", system.electrons},
                  {"restricted", system.integrals.is_restricted()},
                  {"core_energy", system.integrals.core},
                  {"orbital_irreps", counted_from_one(system.orbital_irreps)},
                  {"isym", system.isym ? Json(*system.isym) : Json()},
                  {"hidden_symmetries", loaded.problem.symmetry.bits - loaded.problem.symmetry.irrep_bits},
                  {"frozen", counted_from_one(loaded.orbitals.frozen)},
                  {"active", counted_from_one(loaded.orbitals.active)},
                  {"space", loaded.space_name},
                  {"determinants", count_as_json(loaded.problem.determinants())},
                  {"least_memory", count_as_json(loaded.memory.least)},
                  {"least_memory_without_disk", count_as_json(loaded.memory.least_without_disk)},
                  {"preferred_memory", count_as_json(loaded.memory.preferred)}};
  return info.dump(2) + "\n";
}

}  // namespace sigmaq
