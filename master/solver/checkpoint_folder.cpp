#include "master/solver/checkpoint_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "common/support/atomic_file.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

struct ManifestHeader {
  std::array<char, 12> magic;
  std::uint32_t version;
  Hash problem;
};

}  // namespace

CheckpointFolder::CheckpointFolder(std::filesystem::path folder, const Format& format, const Hash& problem)
    : path_(std::move(folder)), format_(format), problem_(problem) {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error || access(path_.c_str(), W_OK) != 0 ||
      (lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
    throw InputError("cannot keep a checkpoint in {}: {}", path_.string(),
                     error ? error.message() : std::strerror(errno));
  // Some cluster file systems have no locks, which is no reason to refuse.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError("the checkpoint {} is in use by another solve", path_.string());
  }
}

CheckpointFolder::~CheckpointFolder() { close(lock_); }

void CheckpointFolder::load(const std::function<void(ByteView)>& decode) const {
  if (!std::filesystem::exists(path_ / format_.file)) return;
  try {
    const auto bytes = read_whole<Bytes>(path_ / format_.file);
    const auto header = ByteReader(bytes).get<ManifestHeader>();
    if (!std::ranges::equal(header.magic, format_.magic) || bytes.size() < sizeof header + sizeof(Hash))
      throw std::runtime_error("it has no valid manifest");
    if (header.version > format_.version)
      throw InputError("the checkpoint {} has format {}, and this sigmaq reads up to {}", path_.string(),
                       header.version, format_.version);
    const ByteView body = ByteView(bytes).first(bytes.size() - sizeof(Hash));
    if (hash_of(body) != ByteReader(ByteView(bytes).last(sizeof(Hash))).get<Hash>())
      throw std::runtime_error("its manifest fails its checksum");
    if (header.problem != problem_)
      throw InputError(
          "the checkpoint {} belongs to another problem (other integrals, space or states): name another "
          "folder",
          path_.string());
    decode(body.subspan(sizeof header));
  } catch (const InputError&) {
    throw;
  } catch (const std::system_error&) {
    throw;
  } catch (const std::runtime_error& damage) {
    throw InputError("the checkpoint {} is damaged ({}): name another folder, or remove it", path_.string(),
                     damage.what());
  }
}

ByteWriter CheckpointFolder::begin_manifest() const {
  ManifestHeader header{{}, format_.version, problem_};
  format_.magic.copy(header.magic.data(), header.magic.size());
  ByteWriter writer;
  writer.put(header);
  return writer;
}

void CheckpointFolder::save(ByteWriter manifest) const {
  const Bytes body = manifest.take();
  const Hash checksum = hash_of(body);
  // After a power cut, the manifest must not be found without its files, nor the old one without its own.
  fsync(lock_);
  AtomicFile file(path_ / format_.file);
  file.write(body);
  file.write(std::as_bytes(std::span(checksum)));
  file.commit();
  fsync(lock_);
}

void CheckpointFolder::remove_files(const std::function<bool(const std::string&)>& is_stale) const {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(path_, ignored))
    if (const std::string name = entry.path().filename();
        is_stale(name) || (name.starts_with(format_.file) && name.ends_with(".partial")))
      std::filesystem::remove_all(entry.path(), ignored);
}

}  // namespace sigmaq
