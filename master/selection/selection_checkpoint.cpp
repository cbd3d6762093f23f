#include "master/selection/selection_checkpoint.h"

#include <fmt/core.h>

namespace sigmaq {
namespace {

constexpr ContainerFormat kSelectionFormat{"sigmaq slct\n", 2};
constexpr std::string_view kSolvePrefix = "sigmaq.solve.";

void check_state(const SelectionState& state, const Problem& whole) {
  const auto is_sound = [](const IrrepSpace& irrep_space) {
    return irrep_space.wave_function.is_consistent() && irrep_space.size() != 0 &&
           !irrep_space.weights.empty();
  };
  if (state.irrep_spaces.empty() && !state.awaits_start()) throw std::runtime_error("it has no determinants");
  if (!std::ranges::all_of(state.irrep_spaces, is_sound) || !state.start.is_consistent())
    throw std::runtime_error("its states do not fit their determinants");
  const auto& natural = state.natural_orbitals;
  if (natural && (!std::ranges::is_permutation(natural->labels, whole.symmetry.labels) ||
                  natural->coefficients.size() != natural->labels.size() * natural->labels.size()))
    throw std::runtime_error("its natural orbitals do not fit the integrals");
}

}  // namespace

SelectionCheckpoint::SelectionCheckpoint(std::filesystem::path folder, const Problem& whole,
                                         const WaveFunction& start, const SelectionGoal& goal)
    : folder_(std::move(folder), "sigmaq.selection", kSelectionFormat),
      whole_(whole),
      fingerprint_(fingerprint_of(whole, hash_of_values(start.determinants, goal.uses_natural_orbitals))),
      old_fingerprint_(selection_fingerprint_of_version_1(whole, start, goal)) {}

std::optional<SelectionState> SelectionCheckpoint::load(const WaveFunction& start) const {
  std::optional<SelectionState> saved;
  folder_.load([&](std::uint32_t version) { return version == 1 ? old_fingerprint_ : fingerprint_; },
               [&](ContainerReader& manifest) {
                 saved = manifest.version() == 1 ? decode_selection_of_version_1(manifest, whole_, start)
                                                 : manifest.get<SelectionState>();
               });
  if (saved) folder_.blaming_damage([&] { check_state(*saved, whole_); });
  return saved;
}

void SelectionCheckpoint::save(const SelectionState& state) const {
  static_assert(sizeof(SelectionStep::State) == 32, "it is stored as it lies in memory");
  folder_.save(fingerprint_, [&](Encoder& manifest) { manifest.put(state); });
  folder_.remove_files([](const std::string& name) { return name.starts_with(kSolvePrefix); });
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
  return folder_.path() / fmt::format("{}{}", kSolvePrefix, to_hex(hash_of(writer.take())));
}

}  // namespace sigmaq
