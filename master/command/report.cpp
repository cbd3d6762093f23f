#include "master/command/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "common/cli/program.h"
#include "common/formats/active_orbitals.h"
#include "master/command/selection_table.h"

namespace sigmaq {
namespace {

using Json = nlohmann::ordered_json;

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

std::string space_lines(const Calculation& calculation, std::string_view name, double determinants,
                        double added_partners, const std::set<int>& irreps) {
  const Problem& problem = calculation.problem();
  const int electrons = problem.shape.electrons[kAlpha] + problem.shape.electrons[kBeta];
  std::string text = fmt::format(
      "space        {}: {} determinant{}; {} alpha and {} beta electrons in {} orbitals; irrep {}\n", name,
      count_as_text(determinants), determinants == 1 ? "" : "s", problem.given_alpha_electrons,
      electrons - problem.given_alpha_electrons, problem.shape.orbitals, fmt::join(irreps, " "));
  if (added_partners > 0)
    text += fmt::format("completed    with {} determinants that are spin partners of those given\n",
                        count_as_text(added_partners));
  if (!calculation.hamiltonian().orbitals.frozen.empty())
    text += fmt::format("frozen       orbitals {}\n",
                        fmt::join(counted_from_one(calculation.hamiltonian().orbitals.frozen), " "));
  if (!calculation.hamiltonian().orbitals.is_everything())
    text += fmt::format("active       orbitals {}\n",
                        fmt::join(counted_from_one(calculation.hamiltonian().orbitals.active), " "));
  return text;
}

std::string space_lines(const Calculation& calculation) {
  const Problem& problem = calculation.problem();
  std::set<int> shown;
  for (const int label : problem.labels_in_use()) shown.insert(problem.irrep_of(label));
  return space_lines(calculation, calculation.space_name(), problem.determinants(),
                     problem.added_spin_partners(), shown);
}

// Nothing if the occupations were not found.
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

std::string solution_lines(const Calculation& calculation, const Result& result) {
  const Solution& solution = result.solution;
  const Problem& problem = calculation.problem();
  std::string text =
      fmt::format("{:<12} {} iterations, {} products, {:.2f} s\n",
                  solution.converged() ? "converged" : "NOT CONVERGED:", solution.costs.iterations,
                  solution.costs.products, result.seconds);
  if (solution.converged() && solution.states.size() < problem.states.roots)
    text += fmt::format("roots        {} were asked for, but the space holds only {}{}\n",
                        problem.states.roots, solution.states.size(),
                        std::ssize(problem.labels_in_use()) < problem.symmetry.label_count()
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
    const WaveFunction shown = over_all_orbitals(state.leading, calculation.hamiltonian().orbitals);
    const bool is_other_component =
        state.leading.determinants.size() != 0 &&
        electrons_in(state.leading.determinants.alpha[0]) != calculation.problem().given_alpha_electrons;
    leading += fmt::format("\nleading determinants of state {}{}\n", k + 1,
                           is_other_component ? ", in its component with M_s = S" : "");
    for (std::size_t d = 0; d < shown.determinants.size(); ++d)
      leading +=
          fmt::format("{:>12.6f}  {}\n", shown.states[0].coefficients[d], occupations(shown.determinants, d));
    leading += occupation_lines(k, state.occupations);
  }
  return text + (result.selection ? estimate_lines(solution, *result.selection) : "") + leading;
}

Json device_as_json(const DeviceWork& work) {
  if (work.name.empty()) return {};
  return {{"name", work.name}, {"products", work.vectors}, {"bytes", work.bytes}, {"flops", work.flops}};
}

Json solution_as_json(const Calculation& calculation, const Result& result) {
  const Solution& solution = result.solution;
  const SolveCosts& costs = solution.costs;
  Json states = Json::array();
  for (const Solution::State& state : solution.states) {
    const WaveFunction shown = over_all_orbitals(state.leading, calculation.hamiltonian().orbitals);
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
  for (std::size_t width = 1; width <= costs.statistics.times.size(); ++width)
    if (const auto [count, seconds, fastest] = costs.statistics.times[width - 1]; count != 0)
      blocks.push_back({{"vectors", width}, {"count", count}, {"seconds", seconds}, {"fastest", fastest}});
  // Most of the index is built during the first product, but it is set-up all the same.
  const double sigma = std::max(0.0, costs.statistics.seconds() - costs.statistics.index.seconds_in_products);
  const double davidson = costs.search_seconds - costs.statistics.seconds();
  return {{"converged", solution.converged()},
          {"determinants", count_as_json(calculation.problem().determinants())},
          {"added_spin_partners", count_as_json(calculation.problem().added_spin_partners())},
          {"iterations", costs.iterations},
          {"resumed_iterations", costs.resumed_iterations},
          {"sigma_products", costs.products},
          {"states", states},
          {"seconds",
           {{"total", result.seconds},
            {"setup", result.seconds - sigma - davidson - costs.analysis_seconds},
            {"index", costs.statistics.index.seconds + costs.statistics.index.seconds_in_products},
            {"sigma", sigma},
            {"davidson", davidson},
            {"analysis", costs.analysis_seconds}}},
          {"blocks", blocks},
          {"index_bytes", costs.statistics.index.bytes},
          {"index_kept", costs.statistics.index.kept},
          {"device", device_as_json(costs.statistics.device)},
          {"version", version()}};
}

void add_history(const SelectionHistory& selection, Json& report) {
  report["determinants"] = selection.determinants;
  report["added_spin_partners"] = 0;
  for (std::size_t k = 0; k < report["states"].size(); ++k) {
    Json& state = report["states"][k];
    const auto add = [&](const std::string& key, std::optional<EnergyEstimate> estimate, double unit = 1) {
      state[key] = estimate ? Json(unit * estimate->value) : Json();
      state[key + "_error"] = estimate ? Json(unit * estimate->error) : Json();
    };
    const SelectionHistory::State known =
        selection.states.empty() ? SelectionHistory::State() : selection.states[k];
    add("pt2", selection.states.empty() ? std::nullopt : std::optional(known.pt2));
    add("extrapolated", known.full_ci);
    state["why_not_extrapolated"] = known.why_no_full_ci.empty() ? Json() : Json(known.why_no_full_ci);
    add("excitation_ev_with_pt2", known.excitation_with_pt2, kElectronVoltsInHartree);
    add("excitation_ev_extrapolated", known.excitation_in_full_ci, kElectronVoltsInHartree);
  }
  Json& steps = report["steps"] = Json::array();
  for (const SelectionStep& step : selection.steps) {
    steps.push_back({{"determinants", step.determinants}, {"states", Json::array()}});
    for (const SelectionStep::State& state : step.states)
      steps.back()["states"].push_back(
          {{"energy", state.energy}, {"pt2", state.pt2.value}, {"pt2_error", state.pt2.error}});
  }

  report["resumed_steps"] = selection.resumed_steps;
  report["seconds"]["setup"] =
      report["seconds"]["setup"].get<double>() - selection.perturbation_seconds - selection.orbital_seconds;
  report["seconds"]["orbitals"] = selection.orbital_seconds;
  report["seconds"]["perturbation"] = selection.perturbation_seconds;
}

std::string node_line(const Problem& problem, const Resources& node) {
  const NodeCounts nodes = count_nodes(problem, node);
  const std::string memory = format_bytes(double(node.memory));
  if (!nodes.least)
    return fmt::format("nodes        of {} are too small: each needs over {}\n", memory,
                       format_need(nodes.least_memory));
  return fmt::format(
      "nodes        of {}: {} at least{}\n", memory, count_as_text(*nodes.least),
      nodes.preferred ? fmt::format(", {} at full speed", count_as_text(*nodes.preferred)) : "");
}

}  // namespace

std::string text_report(const Calculation& calculation, const Result& result) {
  const bool is_rotated = !result.solution.wave_function.origin.rotation.empty();
  const std::string orbitals = "orbitals     " + result.orbitals() + "\n";
  if (!result.selection)
    return space_lines(calculation) + (is_rotated ? orbitals : "") + solution_lines(calculation, result);
  if (result.solution.states.empty()) return {};
  const std::vector<int> irreps = result.solution.irreps();
  return "\n" +
         space_lines(calculation, "selected", double(result.selection->determinants), 0,
                     {irreps.begin(), irreps.end()}) +
         orbitals + solution_lines(calculation, result);
}

std::string json_report(const Calculation& calculation, const Result& result) {
  Json report = solution_as_json(calculation, result);
  report["natural_orbitals"] = !result.solution.wave_function.origin.rotation.empty();
  report["orbitals"] = result.orbitals();
  if (result.selection) add_history(*result.selection, report);
  return report.dump(2) + "\n";
}

std::string text_info(const Calculation& calculation, const MemoryPlan& memory, const Resources& resources) {
  const System& system = calculation.hamiltonian().input->system;
  const Symmetry& symmetry = calculation.problem().symmetry;
  std::size_t integrals = 0;
  for (const TwoBodyIntegrals* block : system.integrals.distinct_blocks())
    integrals += block->entries().size();
  std::string text = fmt::format("file         {}\nformat       {}\n", calculation.hamiltonian().name(),
                                 calculation.hamiltonian().input->format);
  text += fmt::format("orbitals     {}, {}\n", system.integrals.orbitals,
                      system.integrals.is_restricted() ? "restricted" : "unrestricted");
  text += fmt::format("electrons    {} alpha, {} beta\n", system.electrons[kAlpha], system.electrons[kBeta]);
  text += fmt::format("integrals    {} distinct two-electron; core energy {:.10f}\n",
                      count_as_text(double(integrals)), system.integrals.core);
  text += fmt::format("irreps       {}; ISYM {}\n", fmt::join(counted_from_one(system.orbital_irreps), " "),
                      system.isym ? std::to_string(*system.isym) : "not given");
  text += fmt::format("symmetry     {} further Z2 symmetries found in the integrals\n",
                      symmetry.bits - symmetry.irrep_bits);
  text += space_lines(calculation);
  text += fmt::format(
      "memory       {} at least (basis on disk), {} without disk, about {} at full speed; {} are allowed{}\n",
      format_need(memory.least), format_need(memory.least_without_disk), format_need(memory.preferred),
      format_bytes(double(resources.memory)), memory.least <= double(resources.memory) ? "" : ": too little");
  return text + node_line(calculation.problem(), resources);
}

std::string json_info(const Calculation& calculation, const MemoryPlan& memory, const Resources& resources) {
  const NodeCounts nodes = count_nodes(calculation.problem(), resources);
  const System& system = calculation.hamiltonian().input->system;
  const Json info{
      {"format", calculation.hamiltonian().input->format},
      {"orbitals", system.integrals.orbitals},
      {"electrons", system.electrons},
      {"restricted", system.integrals.is_restricted()},
      {"core_energy", system.integrals.core},
      {"orbital_irreps", counted_from_one(system.orbital_irreps)},
      {"isym", system.isym ? Json(*system.isym) : Json()},
      {"hidden_symmetries", calculation.problem().symmetry.bits - calculation.problem().symmetry.irrep_bits},
      {"frozen", counted_from_one(calculation.hamiltonian().orbitals.frozen)},
      {"active", counted_from_one(calculation.hamiltonian().orbitals.active)},
      {"space", calculation.space_name()},
      {"determinants", count_as_json(calculation.problem().determinants())},
      {"least_memory", count_as_json(memory.least)},
      {"least_memory_without_disk", count_as_json(memory.least_without_disk)},
      {"preferred_memory", count_as_json(memory.preferred)},
      {"least_nodes", nodes.least ? count_as_json(*nodes.least) : Json()},
      {"preferred_nodes", nodes.preferred ? count_as_json(*nodes.preferred) : Json()},
      {"least_node_memory", count_as_json(std::ceil(nodes.least_memory))}};
  return info.dump(2) + "\n";
}

}  // namespace sigmaq
