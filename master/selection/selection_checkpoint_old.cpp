// Reads versions 1 and 2 of a selection's checkpoint.
#include <cmath>

#include "master/selection/selection_checkpoint.h"
#include "master/solver/checkpoint.h"

namespace sigmaq {
namespace {

// What both versions hold.
struct OldStep {
  struct State {
    double energy;
    EnergyEstimate pt2;
    int label;
    int multiplicity;
  };

  std::uint64_t determinants = 0;
  std::vector<State> states;

  static auto fields(auto& m) { return std::tie(m.determinants, m.states); }
};

struct OldSelection {
  Growth growth;
  bool has_guards = false;
  bool is_precise = false;
  std::vector<OldStep> steps;
  std::optional<NaturalOrbitals> natural_orbitals;
};

IrrepSpace decode_irrep_space_of_version_1(Decoder& manifest, int orbitals) {
  IrrepSpace irrep_space{.label = manifest.get<int>()};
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
Growth as_start(Growth saved) {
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
  return {.start = std::move(start), .iterations = saved.iterations, .products = saved.products};
}

OldSelection decode_version_1(Decoder& manifest, const Problem& whole, const WaveFunction& start) {
  OldSelection old;
  Growth& growth = old.growth;
  for (std::uint64_t* count : {&growth.filled, &growth.iterations, &growth.products}) manifest.get(*count);
  manifest.get(growth.expected_pt2);
  if (const auto estimate = manifest.get<double>(); !std::isnan(estimate)) growth.estimate = estimate;
  manifest.get(old.has_guards);
  manifest.get(old.is_precise);
  if (manifest.get<bool>()) growth.start = start;
  manifest.get(old.steps);
  for (auto count = manifest.get<std::uint64_t>(); count > 0; --count)
    growth.irrep_spaces.push_back(decode_irrep_space_of_version_1(manifest, whole.shape.orbitals));
  if (auto orbitals = manifest.get<NaturalOrbitals>(); !orbitals.labels.empty())
    old.natural_orbitals = std::move(orbitals);
  return old;
}

OldSelection decode_version_2(Decoder& manifest) {
  OldSelection old;
  Growth& growth = old.growth;
  for (auto count = manifest.get<std::uint64_t>(); count > 0; --count) {
    IrrepSpace& space = growth.irrep_spaces.emplace_back();
    manifest.get(space.label);
    manifest.get(space.weights);
    manifest.get(space.is_closed);
    manifest.get(space.wave_function);
  }
  std::apply(
      [&](auto&... field) { (manifest.get(field), ...); },
      std::tie(old.steps, growth.filled, growth.expected_pt2, growth.estimate, old.has_guards, old.is_precise,
               growth.start, growth.iterations, growth.products, old.natural_orbitals));
  return old;
}

}  // namespace

Hash old_selection_fingerprint(std::uint32_t version, const Problem& whole, const WaveFunction& start,
                               bool asks_for_natural_orbitals) {
  if (version == 2)
    return fingerprint_of(whole, hash_of_values(start.determinants, asks_for_natural_orbitals));
  ByteWriter writer;
  writer.put(asks_for_natural_orbitals);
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

SelectionState decode_old_selection(ContainerReader& manifest, const Problem& whole,
                                    const WaveFunction& start, bool asks_for_natural_orbitals) {
  OldSelection old =
      manifest.version() == 1 ? decode_version_1(manifest, whole, start) : decode_version_2(manifest);
  SelectionState state{.orbitals = SelectionOrbitals(), .growth = std::move(old.growth)};
  Growth& growth = state.growth;
  growth.phase = old.has_guards   ? Phase::kFindingStates
                 : old.is_precise ? Phase::kFinishing
                                  : Phase::kGrowing;
  for (const auto& [determinants, states] : old.steps) {
    SelectionStep& step = growth.steps.emplace_back(SelectionStep{determinants, {}});
    for (const auto& [energy, pt2, label, multiplicity] : states)
      step.states.push_back({energy, pt2, label, multiplicity});
  }
  if (old.natural_orbitals)
    state.orbitals = {.kind = SelectionOrbitals::Kind::kNatural,
                      .rotation = std::move(old.natural_orbitals->coefficients),
                      .labels = std::move(old.natural_orbitals->labels)};
  if (asks_for_natural_orbitals && !old.natural_orbitals)
    return {.trials = {{.standing = {.stage = TrialStanding::Stage::kAwaitsNaturalOrbitals},
                        .irrep_spaces = std::move(growth.irrep_spaces)}}};
  const bool had_marks = std::ranges::any_of(
      whole.blocks, [&](const Problem::Block& block) { return mark_of_version_1(whole, block.sector) != 0; });
  if (manifest.version() == 1 && had_marks && whole.states.roots > 1 && !growth.irrep_spaces.empty())
    growth = as_start(std::move(growth));
  return state;
}

}  // namespace sigmaq
