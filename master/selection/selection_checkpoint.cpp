#include "master/selection/selection_checkpoint.h"

#include <fmt/core.h>

#include <cmath>

namespace sigmaq {
namespace {

constexpr std::string_view kSolvePrefix = "sigmaq.solve.";

Hash selection_fingerprint(const Problem& whole, const WaveFunction& start, const SelectionGoal& goal) {
  ByteWriter writer;
  writer.put<std::uint8_t>(goal.uses_natural_orbitals);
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
  for (const Problem::Block& block : whole.blocks) writer.put(std::array{block.sector.label, block.family});
  return hash_of(writer.take());
}

Track decode_track(ByteReader& reader, const Problem& whole) {
  Track track{
      reader.get<int>(), reader.get<int>(), reader.get_array<double>(), reader.get<std::uint8_t>() != 0, {}};
  auto& [list, states] = track.wave_function;
  const int orbitals = whole.shape.orbitals;
  list = {{orbitals, reader.get_array<Word>()}, {orbitals, reader.get_array<Word>()}};
  bool is_sound = list.size() != 0 && list.size() == list.beta.size() && !track.weights.empty();
  for (auto count = reader.get<std::uint64_t>(); count > 0; --count) {
    states.push_back({NAN, reader.get_array<double>()});
    is_sound &= states.back().coefficients.size() == list.size();
  }
  if (!is_sound) throw std::runtime_error("its states do not fit their determinants");
  return track;
}

}  // namespace

SelectionCheckpoint::SelectionCheckpoint(std::filesystem::path folder, const Problem& whole,
                                         const WaveFunction& start, const SelectionGoal& goal)
    : folder_(std::move(folder), {"sigmaq.selection", "sigmaq slct\n", kSelectionCheckpointVersion},
              selection_fingerprint(whole, start, goal)) {}

std::optional<SelectionState> SelectionCheckpoint::load(const Problem& whole) const {
  std::optional<SelectionState> saved;
  folder_.load([&](ByteView body) {
    ByteReader reader(body);
    SelectionState& state = saved.emplace();
    for (std::uint64_t* count : {&state.filled, &state.iterations, &state.products})
      *count = reader.get<std::uint64_t>();
    state.expected_pt2 = reader.get<double>();
    if (const auto estimate = reader.get<double>(); !std::isnan(estimate)) state.estimate = estimate;
    for (bool* flag : {&state.has_guards, &state.is_precise, &state.awaits_start})
      *flag = reader.get<std::uint8_t>() != 0;
    for (auto count = reader.get<std::uint64_t>(); count > 0; --count)
      state.steps.push_back({reader.get<std::uint64_t>(), reader.get_array<SelectionStep::State>()});
    for (auto count = reader.get<std::uint64_t>(); count > 0; --count)
      state.tracks.push_back(decode_track(reader, whole));
    if (state.tracks.empty()) throw std::runtime_error("it has no determinants");
    NaturalOrbitals orbitals{reader.get_array<double>(), reader.get_array<double>(), reader.get_array<int>()};
    if (orbitals.labels.empty()) return;
    if (!std::ranges::is_permutation(orbitals.labels, whole.symmetry.labels) ||
        orbitals.coefficients.size() != orbitals.labels.size() * orbitals.labels.size())
      throw std::runtime_error("its natural orbitals do not fit the integrals");
    state.natural_orbitals = std::move(orbitals);
  });
  return saved;
}

void SelectionCheckpoint::save(const SelectionState& state) const {
  static_assert(sizeof(SelectionStep::State) == 32, "it is stored as it lies in memory");
  ByteWriter writer = folder_.begin_manifest();
  for (const std::uint64_t count : {state.filled, state.iterations, state.products}) writer.put(count);
  writer.put(state.expected_pt2);
  writer.put<double>(state.estimate.value_or(NAN));
  for (const bool flag : {state.has_guards, state.is_precise, state.awaits_start})
    writer.put<std::uint8_t>(flag);
  writer.put<std::uint64_t>(state.steps.size());
  for (const SelectionStep& step : state.steps) writer.put(step.determinants), writer.put_array(step.states);
  writer.put<std::uint64_t>(state.tracks.size());
  for (const Track& track : state.tracks) {
    writer.put(track.label);
    writer.put(track.family);
    writer.put_array(track.weights);
    writer.put<std::uint8_t>(track.is_closed);
    writer.put_array(track.wave_function.determinants.alpha.bits());
    writer.put_array(track.wave_function.determinants.beta.bits());
    writer.put<std::uint64_t>(track.wave_function.states.size());
    for (const WaveFunction::State& vector : track.wave_function.states)
      writer.put_array(vector.coefficients);
  }
  const NaturalOrbitals orbitals = state.natural_orbitals.value_or(NaturalOrbitals());
  writer.put_array(orbitals.occupations);
  writer.put_array(orbitals.coefficients);
  writer.put_array(orbitals.labels);
  folder_.save(std::move(writer));
  folder_.remove_files([](const std::string& name) { return name.starts_with(kSolvePrefix); });
}

// Named by what it holds: a space that could not be saved, or rotated integrals, may come out otherwise next
// time.
std::filesystem::path SelectionCheckpoint::folder_of_solve(const Track& track, std::size_t roots,
                                                           const Integrals& integrals) const {
  ByteWriter writer;
  writer.put_array(integrals.one_body[kAlpha]);
  writer.put(hash_of(std::as_bytes(std::span(integrals.opposite_spin->entries()))));
  for (const StringList* strings :
       {&track.wave_function.determinants.alpha, &track.wave_function.determinants.beta})
    writer.put(hash_of(std::as_bytes(std::span(strings->bits()))));
  writer.put<std::uint64_t>(roots);
  return folder_.path() / fmt::format("{}{}", kSolvePrefix, to_hex(hash_of(writer.take())));
}

}  // namespace sigmaq
