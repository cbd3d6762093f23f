#include "master/solver/checkpoint.h"

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

constexpr ContainerFormat kCheckpointFormat{"sigmaq ckpt\n", 2};
constexpr std::string_view kVectorPrefix = "sigmaq.vector.";
constexpr std::size_t kBlocksOfASector = 3;

std::string file_of(const Hash& vector) { return std::string(kVectorPrefix) + to_hex(vector); }

Hash hash_of(const VectorHandle& vector, VectorSpace& space) {
  Hasher hasher;
  space.save(vector, [&](std::span<const double> piece) { hasher.add(std::as_bytes(piece)); });
  return hasher.hash();
}

// It pins the order of the determinants too.
Hash hash_of(const Space& space) {
  return hash_of_values(space.strings[kAlpha]->list().bits(), space.strings[kBeta]->list().bits(),
                        space.row_start, space.beta_start, *space.beta_ids);
}

bool is_consistent(const SectorState& sector, std::span<const std::vector<Hash>> vectors) {
  const Subspace& subspace = sector.subspace;
  const std::size_t size = vectors[0].size();
  const std::size_t roots = sector.values.size();
  const std::size_t in_probe = vectors[2].size();
  const auto is_finite = [](const std::vector<double>& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  return vectors[1].size() == size && subspace.projected.size() == size * size &&
         subspace.overlap.size() == size * size &&
         (size == 0 ? subspace.previous.empty() : subspace.previous.size() % size == 0 && roots != 0) &&
         roots <= size && (roots == size || !(subspace.is_set_aside || in_probe != 0)) &&
         sector.residuals.size() == roots && (in_probe == 0 || in_probe == 3) &&
         std::max(sector.cleared, sector.probe.depth) <= ProbeDepth::kEveryRow &&
         std::ranges::all_of(std::array{subspace.projected, subspace.overlap, subspace.previous,
                                        sector.values, sector.residuals,
                                        std::vector{sector.drop, sector.probe.level, sector.probe.evidence,
                                                    sector.probe.residuals_to_settle}},
                             is_finite);
}

}  // namespace

void SavedSolve::check() const {
  if (!std::isfinite(spin_penalty) || spin_penalty < 0)
    throw std::runtime_error("its spin penalty is not valid");
  bool is_sound = vectors.size() == kBlocksOfASector * search.sectors.size();
  for (std::size_t s = 0; is_sound && s < search.sectors.size(); ++s)
    is_sound = is_consistent(search.sectors[s], std::span(vectors).subspan(kBlocksOfASector * s));
  if (!is_sound) throw std::runtime_error("its matrices do not fit its vectors");
}

Checkpoint::Checkpoint(std::filesystem::path folder, const Problem& problem, const Space& space)
    : folder_(std::move(folder), "sigmaq.checkpoint", kCheckpointFormat),
      fingerprint_(fingerprint_of(problem, hash_of(space))) {
  folder_.load(
      [&](std::uint32_t version) {
        return version == 1 ? fingerprint_of_version_1(problem, space) : fingerprint_;
      },
      [&](ContainerReader& manifest) {
        saved_ = manifest.version() == 1 ? decode_version_1(manifest) : manifest.get<SavedSolve>();
        saved_->check();
      });
}

std::optional<double> Checkpoint::saved_spin_penalty() const {
  return saved_ ? std::optional(saved_->spin_penalty) : std::nullopt;
}

SearchState Checkpoint::load(const std::vector<SearchSector>& sectors) {
  SavedSolve saved = std::exchange(saved_, {}).value_or(SavedSolve());
  const auto read_vector = [&](const Hash& hash, VectorSpace& space) {
    const std::string name = file_of(hash);
    if (!std::filesystem::exists(folder_.path() / name)) throw std::runtime_error(name + " is missing");
    const ContainerReader::Source source = source_of(folder_.path() / name);
    VectorHandle vector = space.load([&](std::span<double> piece) {
      if (source(std::as_writable_bytes(piece)) != piece.size_bytes())
        throw std::runtime_error(name + " is truncated");
    });
    if (hash_of(vector, space) != hash) throw std::runtime_error(name + " fails its checksum");
    in_use_[vector] = hash;
    return vector;
  };
  folder_.blaming_damage([&] {
    if (saved.search.sectors.size() != sectors.size()) throw std::runtime_error("it has other sectors");
    auto hashes = saved.vectors.begin();
    for (std::size_t s = 0; s < sectors.size(); ++s)
      for (Block* block : SectorState::blocks(saved.search.sectors[s]))
        for (const Hash& hash : *hashes++) block->push_back(read_vector(hash, *sectors[s].vectors));
  });
  return std::move(saved.search);
}

Hash Checkpoint::store(const VectorHandle& vector, VectorSpace& space) const {
  if (const auto known = in_use_.find(vector); known != in_use_.end()) return known->second;
  const Hash hash = hash_of(vector, space);
  AtomicFile file(folder_.path() / file_of(hash));
  space.save(vector, [&](std::span<const double> piece) { file.write(std::as_bytes(piece)); });
  file.commit();
  return hash;
}

void Checkpoint::save(double spin_penalty, const SearchState& search,
                      const std::function<VectorSpace&(std::size_t)>& space_of) {
  SavedSolve saved{spin_penalty, search};
  Names names;
  try {
    for (std::size_t s = 0; s < search.sectors.size(); ++s)
      for (const Block* block : SectorState::blocks(search.sectors[s])) {
        saved.vectors.emplace_back();
        for (const VectorHandle& vector : *block)
          saved.vectors.back().push_back(names[vector] = store(vector, space_of(s)));
      }
    folder_.save(fingerprint_, [&](Encoder& manifest) { manifest.put(saved); });
  } catch (const std::system_error&) {
    remove_unused_files();
    throw;
  }
  in_use_ = std::move(names);
  remove_unused_files();
}

void Checkpoint::remove_unused_files() const {
  std::set<std::string> used;
  for (const auto& [vector, hash] : in_use_) used.insert(file_of(hash));
  folder_.remove_files(
      [&](const std::string& name) { return name.starts_with(kVectorPrefix) && !used.contains(name); });
}

}  // namespace sigmaq
