#include "common/formats/trexio_file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <utility>

#include "common/support/errors.h"

namespace sigmaq {

namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

// The library stays loaded for the next file.
void* load_library() {
  const char* chosen = secure_getenv("SIGMAQ_TREXIO_LIBRARY");
  void* library = dlopen(chosen != nullptr && *chosen != '\0' ? chosen : SIGMAQ_TREXIO_LIBRARY, RTLD_LAZY);
  if (library == nullptr) throw std::runtime_error(fmt::format("TREXIO files need libtrexio: {}", dlerror()));
  // After a failed write, HDF5's work at the end of the process would crash.
  if (void* skip_exit_work = dlsym(library, "H5dont_atexit")) reinterpret_cast<int (*)()>(skip_exit_work)();
  return library;
}

// libtrexio ignores some of HDF5's errors, a full disk at closing among them. This has HDF5 set a flag for
// each error in place of printing it, or with no flag do neither.
void watch_hdf5(const TrexioLibrary& library, bool* has_failed) {
  using Handler = int (*)(std::int64_t, void*);
  const Handler raise_flag = [](std::int64_t /*stack*/, void* flag) {
    *static_cast<bool*>(flag) = true;
    return 0;
  };
  if (void* set_handler = library.find("H5Eset_auto2"))
    reinterpret_cast<int (*)(std::int64_t, Handler, void*)>(set_handler)(
        0, has_failed != nullptr ? raise_flag : nullptr, has_failed);
}

// libtrexio has one code for every file that does not open, so these two try its locks again.
std::optional<std::string> why_hdf5_has_no_lock(const std::filesystem::path& path) {
  const char* setting = getenv("HDF5_USE_FILE_LOCKING");
  if (setting != nullptr && (std::strcmp(setting, "FALSE") == 0 || std::strcmp(setting, "0") == 0))
    return std::nullopt;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  const int failure = flock(descriptor, LOCK_SH | LOCK_NB) == 0 ? 0 : errno;
  close(descriptor);
  if (failure == 0) return std::nullopt;
  if (failure == EWOULDBLOCK) return "it is locked by a program that has it open for writing: close it there";
  return fmt::format("its file system refuses HDF5's lock ({}): set HDF5_USE_FILE_LOCKING=FALSE",
                     std::strerror(failure));
}

std::optional<std::string> why_text_has_no_lock(const std::filesystem::path& folder, trexio_exit_code code) {
  // Where it merely lacks permission, libtrexio locks another file.
  const bool is_read_only = access(folder.c_str(), W_OK) != 0 && errno == EROFS;
  if (code != TREXIO_LOCK_ERROR && !is_read_only) return std::nullopt;
  return "its file system refuses libtrexio's lock on the folder: use another file system, or HDF5";
}

}  // namespace

TrexioLibrary::TrexioLibrary() : turn_(library_mutex()), handle_(load_library()) {}

void* TrexioLibrary::find(const char* name) const { return dlsym(handle_, name); }

void* TrexioLibrary::symbol(const char* name) const {
  void* address = find(name);
  if (address == nullptr) throw std::runtime_error(fmt::format("the installed libtrexio has no {}", name));
  return address;
}

TrexioFile::TrexioFile(std::filesystem::path path, char mode, back_end_t back_end, std::string name)
    : path_(std::move(path)),
      name_(std::move(name)),
      is_text_(back_end == TREXIO_TEXT),
      is_writing_(mode != 'r') {
  watch_hdf5(library_, nullptr);
  trexio_exit_code code = TREXIO_SUCCESS;
  handle_ = library_.resolve(SIGMAQ_TREXIO(open))(path_.c_str(), mode, back_end, &code);
  if (handle_ == nullptr) {
    if (const auto cause = is_text_ ? why_text_has_no_lock(path_, code) : why_hdf5_has_no_lock(path_)) {
      if (is_writing_) fail(*cause, "trexio_open");
      throw InputError("cannot read {}: {}", name_, *cause);
    }
    check(code == TREXIO_SUCCESS ? TREXIO_OPEN_ERROR : code, "trexio_open");
  }
  if (is_writing_) watch_hdf5(library_, &hdf5_has_failed_);
}

TrexioFile::TrexioFile(const std::filesystem::path& path)
    : TrexioFile(path, 'r', std::filesystem::is_directory(path) ? TREXIO_TEXT : TREXIO_HDF5, path.string()) {}

TrexioFile::~TrexioFile() {
  watch_hdf5(library_, nullptr);
  if (handle_ != nullptr && !is_broken())
    reinterpret_cast<decltype(&trexio_close)>(library_.find("trexio_close"))(handle_);
}

void TrexioFile::close() {
  errno = 0;
  if (!is_broken())
    check(library_.resolve(SIGMAQ_TREXIO(close))(std::exchange(handle_, nullptr)), "trexio_close");
  // The text back end writes its small files only now, and leaves errno as the one trace of a failure.
  if (is_broken() || errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)
    throw std::runtime_error(fmt::format("cannot write {}: the disk or the quota may be full", name_));
}

void TrexioFile::fail(std::string_view cause, std::string_view action) const {
  if (is_writing_) throw std::runtime_error(fmt::format("cannot write {}: {} ({})", name_, cause, action));
  throw InputError("{}: this is a damaged or incomplete TREXIO file, or none: {} ({})", name_, cause, action);
}

void TrexioFile::check(trexio_exit_code code, std::string_view action) const {
  if (code != TREXIO_SUCCESS) fail(library_.resolve(SIGMAQ_TREXIO(string_of_error))(code), action);
}

}  // namespace sigmaq
