// Reads version 1 of the checkpoint. It has no probes, so a resumed search runs them all.
#include "master/solver/checkpoint.h"

namespace sigmaq {

int mark_of_version_1(const Problem& problem, const Sector& sector) {
  const auto is_in_irrep_1 = [&](const Problem::Block& block) {
    return problem.irrep_of(block.sector.label) == 1;
  };
  const int irrep = problem.irrep_of(sector.label);
  return problem.was_given_isym_1 && irrep != 1 && std::ranges::any_of(problem.blocks, is_in_irrep_1) ? irrep
                                                                                                      : 0;
}

Hash fingerprint_of_version_1(const Problem& problem, const Space& space) {
  ByteWriter writer;
  const auto put_hash = [&](const auto& array) { writer.put(hash_of(std::as_bytes(std::span(array)))); };
  const Integrals& integrals = problem.system.integrals;
  writer.put(integrals.core);
  for (const TwoBodyIntegrals* block : integrals.distinct_blocks()) {
    put_hash(block->entries());
    writer.put(block->permutations());
  }
  for (const Spin spin : {kAlpha, kBeta}) {
    put_hash(integrals.one_body[spin]);
    put_hash(space.strings[spin]->list().bits());
  }
  put_hash(space.symmetry.labels);
  put_hash(space.row_start);
  put_hash(space.beta_start);
  put_hash(*space.beta_ids);
  writer.put<std::uint64_t>(problem.states.roots);
  writer.put(problem.states.multiplicity.value_or(0));
  for (const Problem::Block& block : problem.blocks)
    writer.put(std::array{block.sector.label, block.sector.flip, mark_of_version_1(problem, block.sector)});
  return hash_of(writer.take());
}

SavedSolve decode_version_1(Decoder& manifest) {
  SavedSolve saved{manifest.get<double>(), {manifest.get<std::uint64_t>(), manifest.get<std::uint64_t>()}};
  for (auto count = manifest.get<std::uint64_t>(); count > 0; --count) {
    SectorState& sector = saved.search.sectors.emplace_back();
    std::vector<double> unused;
    manifest.get<std::uint32_t>();
    manifest.get(sector.steps);
    manifest.get<double>();
    for (auto* numbers : {&sector.values, &sector.residuals, &unused, &unused, &sector.subspace.projected,
                          &sector.subspace.overlap, &sector.subspace.previous})
      manifest.get(*numbers);
    saved.vectors.push_back(manifest.get<std::vector<Hash>>());
    saved.vectors.push_back(manifest.get<std::vector<Hash>>());
    // A sector that was ruled out kept its values, but no basis.
    if (saved.vectors.back().empty()) sector = {.steps = sector.steps};
    saved.vectors.emplace_back();
  }
  return saved;
}

}  // namespace sigmaq
