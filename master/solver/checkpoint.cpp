#include "master/solver/checkpoint.h"

#include <algorithm>
#include <cmath>

#include "common/support/atomic_file.h"

namespace sigmaq {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kVectorPrefix = "sigmaq.vector.";

std::string file_of(const Hash& vector) { return std::string(kVectorPrefix) + to_hex(vector); }

bool is_consistent(const BlockState& block) {
  const auto& [basis, images, projected, overlap, previous] = block.subspace;
  const std::size_t size = basis.size();
  const auto is_finite = [](const std::vector<double>& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  const auto has_common_length = [&](const LongVector& vector) {
    return vector.size() == block.subspace.basis.front().size();
  };
  return images.size() == size && projected.size() == size * size && overlap.size() == size * size &&
         (size == 0 ? previous.empty()
                    : previous.size() % size == 0 && !block.values.empty() && block.values.size() <= size) &&
         block.values.size() == block.residuals.size() && block.values.size() == block.model_weights.size() &&
         is_finite(block.model_weights) && std::ranges::all_of(basis, has_common_length) &&
         std::ranges::all_of(images, has_common_length) && is_finite(projected) && is_finite(overlap) &&
         is_finite(previous) && is_finite(block.values) && is_finite(block.residuals);
}

}  // namespace

SavedSolve decode_search(ByteView bytes, const std::function<LongVector(const Hash&)>& read_vector) {
  ByteReader reader(bytes);
  SavedSolve saved{reader.get<double>(), {{}, reader.get<std::uint64_t>(), reader.get<std::uint64_t>()}};
  if (!std::isfinite(saved.spin_penalty) || saved.spin_penalty < 0)
    throw std::runtime_error("its spin penalty is not valid");
  for (auto blocks = reader.get<std::uint64_t>(); blocks > 0; --blocks) {
    BlockState& block = saved.search.blocks.emplace_back();
    block.scouts = reader.get<std::uint32_t>();
    block.steps = reader.get<std::uint32_t>();
    block.reference_weight = reader.get<double>();
    Subspace& subspace = block.subspace;
    for (auto* numbers : {&block.values, &block.residuals, &block.model_weights, &block.floors,
                          &subspace.projected, &subspace.overlap, &subspace.previous})
      *numbers = reader.get_array<double>();
    for (auto* vectors : {&subspace.basis, &subspace.images})
      for (const Hash& hash : reader.get_array<Hash>()) vectors->push_back(read_vector(hash));
    if (!is_consistent(block)) throw std::runtime_error("its matrices do not fit its vectors");
  }
  return saved;
}

Checkpoint::Checkpoint(fs::path folder, const Hash& problem)
    : folder_(std::move(folder), {"sigmaq.checkpoint", "sigmaq ckpt\n", kCheckpointVersion}, problem) {}

std::optional<SavedSolve> Checkpoint::load(const ScratchFolder& scratch) {
  std::optional<SavedSolve> saved;
  folder_.load([&](ByteView body) {
    saved = decode_search(body, [&](const Hash& hash) {
      const std::string name = *in_use_.insert(file_of(hash)).first;
      if (!fs::exists(folder_.path() / name)) throw std::runtime_error(name + " is missing");
      LongVector vector(read_whole<Vector>(folder_.path() / name), scratch);
      if (vector.hash() != hash) throw std::runtime_error(name + " fails its checksum");
      return vector;
    });
  });
  return saved;
}

void Checkpoint::save(double spin_penalty, const SearchState& search) {
  std::set<std::string> files;
  const auto store = [&](const LongVector& vector) {
    const std::string name = file_of(vector.hash());
    if (files.insert(name).second && !in_use_.contains(name))
      write_atomically(folder_.path() / name, std::as_bytes(std::span<const double>(vector.to_vector())));
    return vector.hash();
  };
  try {
    ByteWriter writer = folder_.begin_manifest();
    writer.put(spin_penalty);
    for (const std::uint64_t count : {search.iterations, search.products, search.blocks.size()})
      writer.put(count);
    for (const BlockState& block : search.blocks) {
      writer.put(block.scouts);
      writer.put(block.steps);
      writer.put(block.reference_weight);
      const Subspace& subspace = block.subspace;
      for (const auto* numbers : {&block.values, &block.residuals, &block.model_weights, &block.floors,
                                  &subspace.projected, &subspace.overlap, &subspace.previous})
        writer.put_array(*numbers);
      for (const auto* vectors : {&subspace.basis, &subspace.images}) {
        std::vector<Hash> hashes;
        std::ranges::transform(*vectors, std::back_inserter(hashes), store);
        writer.put_array(hashes);
      }
    }
    folder_.save(std::move(writer));
  } catch (const std::system_error&) {
    remove_unused_files();
    throw;
  }
  in_use_ = std::move(files);
  remove_unused_files();
}

void Checkpoint::remove_unused_files() const {
  folder_.remove_files(
      [&](const std::string& name) { return name.starts_with(kVectorPrefix) && !in_use_.contains(name); });
}

}  // namespace sigmaq
