#include "master/solver/checkpoint.h"

#include <algorithm>
#include <cmath>

namespace sigmaq {
namespace {

constexpr ContainerFormat kCheckpointFormat{"sigmaq ckpt\n", 3};
constexpr std::string_view kVectorPrefix = "sigmaq.vector.";
constexpr std::size_t kBlocksOfASector = 3;

std::string file_of(const Hash& vector) { return std::string(kVectorPrefix) + to_hex(vector); }

// It pins the order of the determinants too.
Hash hash_of(const Space& space) {
  return hash_of_values(space.strings[kAlpha]->list().bits(), space.strings[kBeta]->list().bits(),
                        space.row_start, space.beta_start, *space.beta_ids);
}

bool is_consistent(const SectorState& sector, std::span<const std::vector<Hash>> vectors,
                   const SavedRoots& logged) {
  const Subspace& subspace = sector.subspace;
  const std::size_t size = vectors[0].size();
  const std::size_t roots = sector.values.size();
  const std::size_t in_probe = vectors[2].size();
  const bool is_late_probe = in_probe == 3;
  const auto is_finite = [](const std::vector<double>& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  return vectors[1].size() == size && subspace.projected.size() == size * size &&
         subspace.overlap.size() == size * size &&
         (size == 0 ? subspace.previous.empty() : subspace.previous.size() % size == 0 && roots != 0) &&
         (logged.files.empty() ? roots <= size && (roots == size || !(subspace.is_set_aside || is_late_probe))
                               : size == 0 && in_probe == 0 && roots != 0) &&
         logged.factors.size() == logged.files.size() * roots && sector.residuals.size() == roots &&
         (in_probe == 0 || (in_probe >= 3 && sector.probe.steps != 0)) &&
         std::max(sector.cleared, sector.probe.depth) <= ProbeDepth::kEveryRow &&
         std::ranges::all_of(std::array{subspace.projected, subspace.overlap, subspace.previous,
                                        sector.values, sector.residuals, logged.factors,
                                        std::vector{sector.drop, sector.probe.level, sector.probe.evidence,
                                                    sector.probe.residuals_to_settle}},
                             is_finite);
}

}  // namespace

SavedSolve decode_manifest(Decoder& manifest, std::uint32_t version) {
  if (version >= 3) return manifest.get<SavedSolve>();
  SavedSolve saved = version == 1 ? decode_version_1(manifest)
                                  : SavedSolve{manifest.get<double>(), manifest.get<SearchState>(),
                                               manifest.get<std::vector<std::vector<Hash>>>()};
  saved.roots.resize(saved.search.sectors.size());
  return saved;
}

void SavedSolve::check() const {
  if (!std::isfinite(spin_penalty) || spin_penalty < 0)
    throw std::runtime_error("its spin penalty is not valid");
  bool is_sound =
      vectors.size() == kBlocksOfASector * search.sectors.size() && roots.size() == search.sectors.size();
  for (std::size_t s = 0; is_sound && s < search.sectors.size(); ++s)
    is_sound = is_consistent(search.sectors[s], std::span(vectors).subspan(kBlocksOfASector * s), roots[s]);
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
        saved_ = decode_manifest(manifest, manifest.version());
        saved_->check();
      });
}

bool Checkpoint::choose_order(bool prefers_holes) {
  return is_ordered_by_holes_ = saved_ ? saved_->is_ordered_by_holes : prefers_holes;
}

std::optional<double> Checkpoint::saved_spin_penalty() const {
  return saved_ ? std::optional(saved_->spin_penalty) : std::nullopt;
}

VectorHandle Checkpoint::read_vector(SavedRoots::File file, VectorSpace& space) const {
  const std::string name = file_of(file.hash);
  if (!std::filesystem::exists(folder_.path() / name)) throw std::runtime_error(name + " is missing");
  const ContainerReader::Source source = source_of(folder_.path() / name);
  Hasher hasher;
  const auto read = [&](std::span<std::byte> bytes) {
    if (source(bytes) != bytes.size()) throw std::runtime_error(name + " is truncated");
    hasher.add(bytes);
  };
  VectorHandle vector = space.load([&](std::span<double> piece) {
    if (!file.is_rounded) return read(std::as_writable_bytes(piece));
    std::vector<RoundedRun> runs(rounded_runs(piece.size()));
    read(std::as_writable_bytes(std::span(runs)));
    unpack_runs(runs.data(), piece);
  });
  if (hasher.hash() != file.hash) throw std::runtime_error(name + " fails its checksum");
  return vector;
}

// A few files at a time, since all of them may not fit the memory.
Block Checkpoint::read_roots(const SavedRoots& saved, VectorSpace& space) const {
  const Eigen::Index files = std::ssize(saved.files);
  const Eigen::Map<const Matrix> factors(saved.factors.data(), files, std::ssize(saved.factors) / files);
  Block roots;
  for (Eigen::Index first = 0; first < files; first += factors.cols()) {
    const Eigen::Index count = std::min(factors.cols(), files - first);
    Matrix mix = Matrix::Identity(std::ssize(roots) + count, factors.cols());
    mix.bottomRows(count) = factors.middleRows(first, count);
    for (const SavedRoots::File file : std::span(saved.files).subspan(first, count))
      roots.push_back(read_vector(file, space));
    roots = space.combine(std::move(roots), mix);
  }
  return roots;
}

SearchState Checkpoint::load(const std::vector<SearchSector>& sectors) {
  SavedSolve saved = std::exchange(saved_, {}).value_or(SavedSolve());
  folder_.blaming_damage([&] {
    if (saved.search.sectors.size() != sectors.size()) throw std::runtime_error("it has other sectors");
    auto hashes = saved.vectors.begin();
    for (std::size_t s = 0; s < sectors.size(); ++s) {
      SectorState& state = saved.search.sectors[s];
      for (Block* block : SectorState::blocks(state))
        for (const Hash& hash : *hashes++)
          in_use_[block->emplace_back(read_vector({hash}, *sectors[s].vectors))] = hash;
      if (saved.roots[s].files.empty()) continue;
      state.subspace.basis = read_roots(saved.roots[s], *sectors[s].vectors);
      // They stay until a later manifest stands.
      for (const SavedRoots::File& file : saved.roots[s].files) in_use_[std::make_shared<Hash>()] = file.hash;
    }
  });
  return std::move(saved.search);
}

Hash Checkpoint::store(const std::shared_ptr<const void>& vector, const Contents& contents,
                       Names& names) const {
  if (const auto known = in_use_.find(vector); known != in_use_.end()) return names[vector] = known->second;
  Hasher hasher;
  contents([&](ByteView piece) { hasher.add(piece); });
  AtomicFile file(folder_.path() / file_of(hasher.hash()));
  contents([&](ByteView piece) { file.write(piece); });
  file.commit();
  return names[vector] = hasher.hash();
}

void Checkpoint::replace(const std::function<SavedSolve(Names&)>& store_vectors) {
  Names names;
  try {
    SavedSolve saved = store_vectors(names);
    saved.is_ordered_by_holes = is_ordered_by_holes_;
    folder_.save(fingerprint_, [&](Encoder& manifest) { manifest.put(saved); });
  } catch (const std::system_error&) {
    remove_unused_files();
    throw;
  }
  in_use_ = std::move(names);
  remove_unused_files();
}

void Checkpoint::save(double spin_penalty, const SearchState& search,
                      const std::function<VectorSpace&(std::size_t)>& space_of) {
  replace([&](Names& names) {
    SavedSolve saved{spin_penalty, search, {}, std::vector<SavedRoots>(search.sectors.size())};
    for (std::size_t s = 0; s < search.sectors.size(); ++s)
      for (const Block* block : SectorState::blocks(search.sectors[s])) {
        saved.vectors.emplace_back();
        for (const VectorHandle& vector : *block) {
          const auto contents = [&](const std::function<void(ByteView)>& write) {
            space_of(s).save(vector, [&](std::span<const double> piece) { write(std::as_bytes(piece)); });
          };
          saved.vectors.back().push_back(store(vector, contents, names));
        }
      }
    return saved;
  });
}

void Checkpoint::save(double spin_penalty, const LoggedSearch& search) {
  replace([&](Names& names) {
    SavedSolve saved{spin_penalty, search.state,
                     std::vector<std::vector<Hash>>(kBlocksOfASector * search.roots.size())};
    for (const auto& [entries, factors] : search.roots) {
      SavedRoots& roots = saved.roots.emplace_back();
      roots.factors.assign(factors.data(), factors.data() + factors.size());
      for (const std::shared_ptr<const LogEntry>& entry : entries)
        roots.files.push_back({store(
                                   entry, [&](const auto& write) { entry->save(write); }, names),
                               entry->is_rounded()});
    }
    return saved;
  });
}

void Checkpoint::remove_unused_files() const {
  std::set<std::string> used;
  for (const auto& [vector, hash] : in_use_) used.insert(file_of(hash));
  folder_.remove_files(
      [&](const std::string& name) { return name.starts_with(kVectorPrefix) && !used.contains(name); });
}

}  // namespace sigmaq
