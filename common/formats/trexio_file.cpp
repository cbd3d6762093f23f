#include "common/formats/trexio_file.h"

#include <dlfcn.h>

#include <cerrno>
#include <utility>

#include "common/support/errors.h"

namespace sigmaq {

namespace {

// libtrexio ignores some of HDF5's errors, a full disk at closing among them. This has HDF5 set a flag for
// each error in place of printing it, or with no flag do neither.
void watch_hdf5(void* library, bool* has_failed) {
  using Handler = int (*)(std::int64_t, void*);
  const Handler raise_flag = [](std::int64_t /*stack*/, void* flag) {
    *static_cast<bool*>(flag) = true;
    return 0;
  };
  if (void* set_handler = dlsym(library, "H5Eset_auto2"))
    reinterpret_cast<int (*)(std::int64_t, Handler, void*)>(set_handler)(
        0, has_failed != nullptr ? raise_flag : nullptr, has_failed);
}

}  // namespace

void* TrexioFile::load_library() {
  void* library = dlopen(SIGMAQ_TREXIO_LIBRARY, RTLD_LAZY);
  if (library == nullptr) throw std::runtime_error(fmt::format("TREXIO files need libtrexio: {}", dlerror()));
  // After a failed write, HDF5's work at the end of the process would crash.
  if (void* skip_exit_work = dlsym(library, "H5dont_atexit")) reinterpret_cast<int (*)()>(skip_exit_work)();
  return library;
}

TrexioFile::TrexioFile(const std::filesystem::path& path, char mode, back_end_t back_end, std::string name)
    : name_(std::move(name)), is_writing_(mode != 'r'), library_(load_library()) {
  watch_hdf5(library_, nullptr);
  trexio_exit_code code = TREXIO_SUCCESS;
  handle_ = resolve(SIGMAQ_TREXIO(open))(path.c_str(), mode, back_end, &code);
  if (handle_ == nullptr) check(code == TREXIO_SUCCESS ? TREXIO_OPEN_ERROR : code, "trexio_open");
  if (is_writing_) watch_hdf5(library_, &hdf5_has_failed_);
}

TrexioFile::~TrexioFile() {
  watch_hdf5(library_, nullptr);
  if (handle_ != nullptr) reinterpret_cast<decltype(&trexio_close)>(dlsym(library_, "trexio_close"))(handle_);
}

void TrexioFile::close() {
  errno = 0;
  check(resolve(SIGMAQ_TREXIO(close))(std::exchange(handle_, nullptr)), "trexio_close");
  // The text back end writes its small files only now, and leaves errno as the one trace of a failure.
  if (hdf5_has_failed_ || errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)
    throw std::runtime_error(fmt::format("cannot write {}: the disk or the quota may be full", name_));
}

void* TrexioFile::symbol(const char* name) const {
  void* address = dlsym(library_, name);
  if (address == nullptr) throw std::runtime_error(fmt::format("the installed libtrexio has no {}", name));
  return address;
}

void TrexioFile::check(trexio_exit_code code, std::string_view action) const {
  if (code == TREXIO_SUCCESS) return;
  const char* cause = resolve(SIGMAQ_TREXIO(string_of_error))(code);
  if (is_writing_) throw std::runtime_error(fmt::format("cannot write {}: {} ({})", name_, cause, action));
  throw InputError("{}: this is a damaged or incomplete TREXIO file, or none: {} ({})", name_, cause, action);
}

}  // namespace sigmaq
