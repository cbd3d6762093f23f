#include "master/solver/checkpoint_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr std::string_view kLockFile = "sigmaq.lock";

// NFS shares a lock between nodes only on a regular file that is open for writing. The file is never removed,
// or two runs could each lock one of that name.
int open_lock_file(const std::filesystem::path& folder) {
  constexpr mode_t kReadAndWrite = 0666;
  const std::filesystem::path file = folder / kLockFile;
  const int descriptor = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, kReadAndWrite);
  // In a folder that a group shares, it may be a colleague's, and colleagues must be able to write it.
  if (descriptor < 0) return errno == EACCES ? open(file.c_str(), O_RDONLY | O_CLOEXEC) : descriptor;
  if (struct stat about{}; stat(folder.c_str(), &about) == 0)
    fchmod(descriptor, about.st_mode & kReadAndWrite);
  return descriptor;
}

void flush_names_in(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

CheckpointFolder::CheckpointFolder(std::filesystem::path folder, std::string_view manifest,
                                   const ContainerFormat& format)
    : path_(std::move(folder)), manifest_(manifest), format_(format) {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error || access(path_.c_str(), W_OK) != 0 || (lock_ = open_lock_file(path_)) < 0)
    throw InputError("cannot keep a checkpoint in {}: {}", path_.string(),
                     error ? error.message() : std::strerror(errno));
  // Some cluster file systems have no locks, which is no reason to refuse.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError("the checkpoint {} is in use by another solve", path_.string());
  }
}

CheckpointFolder::~CheckpointFolder() { close(lock_); }

void CheckpointFolder::load(const std::function<Hash(std::uint32_t)>& fingerprint,
                            const std::function<void(ContainerReader&)>& decode) {
  if (!std::filesystem::exists(path_ / manifest_)) return claim();
  blaming_damage([&] {
    ContainerReader manifest(source_of(path_ / manifest_), format_);
    const Hash saved = manifest.get<Hash>();
    decode(manifest);
    manifest.check_hash();
    if (saved != fingerprint(manifest.version()))
      throw InputError(
          "the checkpoint {} belongs to another problem (other integrals, space or states): name another "
          "folder",
          path_.string());
  });
  claim();
}

// Some mounts keep locks within a node, or have none. The run that came last then has the folder.
void CheckpointFolder::claim() {
  const std::string claim = fmt::format("{:08x}", std::random_device()());
  if (pwrite(lock_, claim.data(), claim.size(), 0) == std::ssize(claim) && fsync(lock_) == 0) claim_ = claim;
}

// NFS shows another node's writes to a file that is opened anew.
bool CheckpointFolder::is_taken_over() const {
  std::string latest;
  return !claim_.empty() && std::ifstream(path_ / kLockFile) >> latest && latest != claim_;
}

void CheckpointFolder::blaming_damage(const std::function<void()>& read) const {
  try {
    read();
  } catch (const Error&) {
    throw;
  } catch (const std::system_error&) {
    throw;
  } catch (const NewerFormat& newer) {
    throw InputError("the checkpoint {} {}", path_.string(), newer.what());
  } catch (const std::runtime_error& damage) {
    throw InputError("the checkpoint {} is damaged ({}): name another folder, or remove it", path_.string(),
                     damage.what());
  }
}

void CheckpointFolder::save(const Hash& fingerprint, const std::function<void(Encoder&)>& encode) const {
  // After a power cut, the manifest must not be found without its files, nor the old one without its own.
  flush_names_in(path_);
  ContainerWriter manifest(path_ / manifest_, format_);
  manifest.put(fingerprint);
  encode(manifest);
  if (is_taken_over()) throw Stopped("another run has taken over the checkpoint {}", path_.string());
  manifest.commit();
  flush_names_in(path_);
}

void CheckpointFolder::remove_files(const std::function<bool(const std::string&)>& is_stale) const {
  if (is_taken_over()) return;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(path_, ignored))
    if (const std::string name = entry.path().filename();
        is_stale(name) || (name.starts_with(manifest_) && name.ends_with(".partial")))
      std::filesystem::remove_all(entry.path(), ignored);
}

}  // namespace sigmaq
