#include "master/solver/checkpoint.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "common/support/atomic_file.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifest = "sigmaq.checkpoint";
constexpr std::string_view kVectorPrefix = "sigmaq.vector.";

struct ManifestHeader {
  std::array<char, 12> magic{'s', 'i', 'g', 'm', 'a', 'q', ' ', 'c', 'k', 'p', 't', '\n'};
  std::uint32_t version = kCheckpointVersion;
  Hash problem{};
};

std::string file_of(const Hash& vector) { return std::string(kVectorPrefix) + to_hex(vector); }

template <class Array>
Array read_whole(const fs::path& path) {
  Array contents(fs::file_size(path) / sizeof(typename Array::value_type));
  const auto bytes = std::as_writable_bytes(std::span(contents));
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    throw std::runtime_error("cannot read " + path.filename().string());
  return contents;
}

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

Checkpoint::Checkpoint(fs::path folder, const Hash& problem) : folder_(std::move(folder)), problem_(problem) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error || access(folder_.c_str(), W_OK) != 0 ||
      (lock_ = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
    throw InputError("cannot keep a checkpoint in {}: {}", folder_.string(),
                     error ? error.message() : std::strerror(errno));
  // Some cluster file systems have no locks, which is no reason to refuse.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError("the checkpoint {} is in use by another solve", folder_.string());
  }
}

Checkpoint::~Checkpoint() { close(lock_); }

std::optional<SavedSolve> Checkpoint::load(const ScratchFolder& scratch) {
  if (!fs::exists(folder_ / kManifest)) return std::nullopt;
  try {
    const auto bytes = read_whole<Bytes>(folder_ / kManifest);
    const auto header = ByteReader(bytes).get<ManifestHeader>();
    if (header.magic != ManifestHeader().magic || bytes.size() < sizeof header + sizeof(Hash))
      throw std::runtime_error("it has no valid manifest");
    if (header.version > kCheckpointVersion)
      throw InputError("the checkpoint {} has format {}, and this sigmaq reads up to {}", folder_.string(),
                       header.version, kCheckpointVersion);
    const ByteView body = ByteView(bytes).first(bytes.size() - sizeof(Hash));
    if (hash_of(body) != ByteReader(ByteView(bytes).last(sizeof(Hash))).get<Hash>())
      throw std::runtime_error("its manifest fails its checksum");
    if (header.problem != problem_)
      throw InputError(
          "the checkpoint {} belongs to another problem (other integrals, space or states): name another "
          "folder",
          folder_.string());
    return decode_search(body.subspan(sizeof header), [&](const Hash& hash) {
      const std::string name = *in_use_.insert(file_of(hash)).first;
      if (!fs::exists(folder_ / name)) throw std::runtime_error(name + " is missing");
      LongVector vector(read_whole<Vector>(folder_ / name), scratch);
      if (vector.hash() != hash) throw std::runtime_error(name + " fails its checksum");
      return vector;
    });
  } catch (const InputError&) {
    throw;
  } catch (const std::system_error&) {
    throw;
  } catch (const std::runtime_error& damage) {
    throw InputError("the checkpoint {} is damaged ({}): name another folder, or remove it", folder_.string(),
                     damage.what());
  }
}

void Checkpoint::save(double spin_penalty, const SearchState& search) {
  std::set<std::string> files;
  const auto store = [&](const LongVector& vector) {
    const std::string name = file_of(vector.hash());
    if (files.insert(name).second && !in_use_.contains(name))
      write_atomically(folder_ / name, std::as_bytes(std::span<const double>(vector.to_vector())));
    return vector.hash();
  };
  try {
    ByteWriter writer;
    writer.put(ManifestHeader{.problem = problem_});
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
    const Bytes body = writer.take();
    const Hash checksum = hash_of(body);
    // After a power cut, the manifest must not be found without its vectors, nor the old one without its own.
    fsync(lock_);
    AtomicFile manifest(folder_ / kManifest);
    manifest.write(body);
    manifest.write(std::as_bytes(std::span(checksum)));
    manifest.commit();
    fsync(lock_);
  } catch (const std::system_error&) {
    remove_unused_files();
    throw;
  }
  in_use_ = std::move(files);
  remove_unused_files();
}

void Checkpoint::remove_unused_files() const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    const std::string name = entry.path().filename();
    const bool is_ours =
        name.starts_with(kVectorPrefix) || (name.starts_with(kManifest) && name.ends_with(".partial"));
    if (is_ours && !in_use_.contains(name)) fs::remove(entry.path(), ignored);
  }
}

}  // namespace sigmaq
