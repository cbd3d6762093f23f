#include "master/selection/selection_checkpoint.h"

#include <fmt/format.h>

#include <system_error>

namespace sigmaq {
namespace {

constexpr ContainerFormat kSelectionFormat{"sigmaq slct\n", 3};
constexpr std::string_view kSolvePrefix = "sigmaq.solve.";

void check_spaces(const std::vector<IrrepSpace>& irrep_spaces, const SelectionProblem& problem) {
  for (const IrrepSpace& space : irrep_spaces)
    if (!space.wave_function.is_consistent() || space.size() == 0 || space.weights.empty() ||
        space.group >= problem.groups.size())
      throw std::runtime_error("its states do not fit their determinants");
}

void check_orbitals(const SelectionOrbitals& orbitals, const SelectionProblem& problem) {
  const std::vector<int>& given = problem.symmetry().labels;
  const auto is_label = [](int label) { return label >= 0 && label < 1 << kMostLabelBits; };
  const bool has_labels = orbitals.labels.size() == given.size() &&
                          std::ranges::all_of(orbitals.labels, is_label) &&
                          (!orbitals.keeps_symmetry || std::ranges::is_permutation(orbitals.labels, given));
  if (orbitals.kind > SelectionOrbitals::Kind::kLocalised ||
      (!orbitals.rotation.empty() &&
       !(has_labels && orbitals.rotation.size() == given.size() * given.size())))
    throw std::runtime_error("its orbitals do not fit the integrals");
}

void check_state(const SelectionState& state, const SelectionProblem& problem) {
  const Growth& growth = state.growth;
  if (state.trials.empty() && growth.irrep_spaces.empty() && !growth.awaits_start())
    throw std::runtime_error("it has no determinants");
  if (!growth.start.is_consistent() || growth.phase > Phase::kFinishing ||
      (!state.evidence.empty() && state.evidence.size() != problem.groups.size()))
    throw std::runtime_error("its parts do not fit each other");
  check_spaces(growth.irrep_spaces, problem);
  if (state.orbitals) check_orbitals(*state.orbitals, problem);
  for (const Trial& trial : state.trials) {
    check_spaces(trial.irrep_spaces, problem);
    check_orbitals(trial.orbitals, problem);
    if (!trial.optimiser.suits(problem.orbitals()))
      throw std::runtime_error("its steps do not fit the orbitals");
  }
}

Hash selection_fingerprint(const SelectionProblem& problem, const WaveFunction& start,
                           const SelectionGoal& goal) {
  Hash fingerprint = hash_of_values(start.determinants, goal.orbitals);
  for (const Problem& group : problem.groups) fingerprint = fingerprint_of(group, fingerprint);
  return fingerprint;
}

}  // namespace

SelectionCheckpoint::SelectionCheckpoint(std::filesystem::path folder, const SelectionProblem& problem,
                                         const WaveFunction& start, const SelectionGoal& goal)
    : folder_(std::move(folder), "sigmaq.selection", kSelectionFormat),
      problem_(problem),
      asks_for_natural_orbitals_(goal.orbitals == OrbitalChoice::kNatural) {
  fingerprints_.fill(selection_fingerprint(problem, start, goal));
  if (problem.groups.size() > 1 || goal.orbitals == OrbitalChoice::kOptimise) return;
  for (const std::uint32_t version : {1, 2})
    fingerprints_[version - 1] =
        old_selection_fingerprint(version, problem.groups.front(), start, asks_for_natural_orbitals_);
}

std::optional<SelectionState> SelectionCheckpoint::load(const WaveFunction& start) {
  std::optional<SelectionState> saved;
  folder_.load([&](std::uint32_t version) { return fingerprints_.at(version - 1); },
               [&](ContainerReader& manifest) {
                 saved = manifest.version() == kSelectionFormat.version
                             ? manifest.get<SelectionState>()
                             : decode_old_selection(manifest, problem_.groups.front(), start,
                                                    asks_for_natural_orbitals_);
               });
  if (saved) folder_.blaming_damage([&] { check_state(*saved, problem_); });
  return saved;
}

void SelectionCheckpoint::save(const SelectionState& state, const Monitor& monitor) const try {
  folder_.save(fingerprints_.back(), [&](Encoder& manifest) { manifest.put(state); });
  folder_.remove_files([](const std::string& name) { return name.starts_with(kSolvePrefix); });
} catch (const std::system_error& error) {
  monitor.note({"the checkpoint stays at an earlier step: {}", error.what()});
}

// Named by what it holds: a space that could not be saved, or rotated integrals, may come out otherwise next
// time.
std::filesystem::path SelectionCheckpoint::folder_of_solve(const IrrepSpace& irrep_space, std::size_t roots,
                                                           const Integrals& integrals) const {
  ByteWriter writer;
  writer.put_array(integrals.one_body[kAlpha]);
  writer.put(hash_of(std::as_bytes(std::span(integrals.opposite_spin->entries()))));
  for (const StringList* strings :
       {&irrep_space.wave_function.determinants.alpha, &irrep_space.wave_function.determinants.beta})
    writer.put(hash_of(std::as_bytes(std::span(strings->bits()))));
  writer.put<std::uint64_t>(roots);
  // Groups of two multiplicities may have the same determinants.
  if (irrep_space.group != 0) writer.put(irrep_space.group);
  return folder_.path() / fmt::format("{}{}", kSolvePrefix, to_hex(hash_of(writer.take())));
}

}  // namespace sigmaq
