// Reads version 1 of a selection's checkpoint.
#include <cmath>

#include "master/selection/selection_checkpoint.h"
#include "master/solver/checkpoint.h"

namespace sigmaq {
namespace {

IrrepSpace decode_irrep_space_of_version_1(Decoder& manifest, int orbitals) {
  IrrepSpace irrep_space{manifest.get<int>(), {}, false, {}};
  manifest.get<int>();
  manifest.get(irrep_space.weights);
  manifest.get(irrep_space.is_closed);
  irrep_space.wave_function.determinants = {{orbitals, manifest.get<std::vector<Word>>()},
                                            {orbitals, manifest.get<std::vector<Word>>()}};
  for (auto count = manifest.get<std::uint64_t>(); count > 0; --count)
    irrep_space.wave_function.states.push_back({NAN, manifest.get<std::vector<double>>()});
  return irrep_space;
}

// Under ISYM=1, version 1 gave up the other irreps, which may hold excited states. The search for the states
// then begins again, and all that was saved joins it as its start.
SelectionState as_start(SelectionState saved) {
  const StringList none(saved.irrep_spaces.front().wave_function.determinants.alpha.orbitals());
  WaveFunction start{{none, none}, {}};
  for (IrrepSpace& irrep_space : saved.irrep_spaces) {
    for (WaveFunction::State& state : irrep_space.wave_function.states) {
      state.coefficients.insert(state.coefficients.begin(), start.determinants.size(), 0.0);
      start.states.push_back(std::move(state));
    }
    start.determinants.append(irrep_space.wave_function.determinants);
  }
  for (WaveFunction::State& state : start.states) state.coefficients.resize(start.determinants.size());
  return {.start = std::move(start),
          .iterations = saved.iterations,
          .products = saved.products,
          .natural_orbitals = std::move(saved.natural_orbitals)};
}

}  // namespace

Hash selection_fingerprint_of_version_1(const Problem& whole, const WaveFunction& start,
                                        const SelectionGoal& goal) {
  ByteWriter writer;
  writer.put(goal.uses_natural_orbitals);
  const auto put_hash = [&](const auto& array) { writer.put(hash_of(std::as_bytes(std::span(array)))); };
  const Integrals& integrals = whole.system.integrals;
  writer.put(integrals.core);
  for (const TwoBodyIntegrals* block : integrals.distinct_blocks()) put_hash(block->entries());
  for (const Spin spin : {kAlpha, kBeta}) put_hash(integrals.one_body[spin]);
  put_hash(whole.symmetry.labels);
  put_hash(start.determinants.alpha.bits());
  put_hash(start.determinants.beta.bits());
  writer.put(whole.system.electrons);
  writer.put<std::uint64_t>(whole.states.roots);
  writer.put(whole.states.multiplicity.value_or(0));
  for (const Problem::Block& block : whole.blocks)
    writer.put(std::array{block.sector.label, mark_of_version_1(whole, block.sector)});
  return hash_of(writer.take());
}

SelectionState decode_selection_of_version_1(Decoder& manifest, const Problem& whole,
                                             const WaveFunction& start) {
  SelectionState state;
  for (std::uint64_t* count : {&state.filled, &state.iterations, &state.products}) manifest.get(*count);
  manifest.get(state.expected_pt2);
  if (const auto estimate = manifest.get<double>(); !std::isnan(estimate)) state.estimate = estimate;
  manifest.get(state.has_guards);
  manifest.get(state.is_precise);
  if (manifest.get<bool>()) state.start = start;
  manifest.get(state.steps);
  for (auto count = manifest.get<std::uint64_t>(); count > 0; --count)
    state.irrep_spaces.push_back(decode_irrep_space_of_version_1(manifest, whole.shape.orbitals));
  if (auto orbitals = manifest.get<NaturalOrbitals>(); !orbitals.labels.empty())
    state.natural_orbitals = std::move(orbitals);
  const bool had_marks = std::ranges::any_of(
      whole.blocks, [&](const Problem::Block& block) { return mark_of_version_1(whole, block.sector) != 0; });
  return had_marks && whole.states.roots > 1 && !state.irrep_spaces.empty() ? as_start(std::move(state))
                                                                            : state;
}

}  // namespace sigmaq
