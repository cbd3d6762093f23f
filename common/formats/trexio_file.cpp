#include "common/formats/trexio_file.h"

#include <dlfcn.h>

#include <utility>

#include "common/support/errors.h"

namespace sigmaq {

// The library stays loaded: HDF5 registers work for the end of the process.
TrexioFile::TrexioFile(const std::filesystem::path& path, char mode, back_end_t back_end, std::string name)
    : name_(std::move(name)), is_writing_(mode != 'r'), library_(dlopen(SIGMAQ_TREXIO_LIBRARY, RTLD_LAZY)) {
  if (library_ == nullptr) throw std::runtime_error(fmt::format("{} needs libtrexio: {}", name_, dlerror()));
  // HDF5 would print its stack for each error.
  if (void* set_printer = dlsym(library_, "H5Eset_auto2"))
    reinterpret_cast<int (*)(std::int64_t, void*, void*)>(set_printer)(0, nullptr, nullptr);
  trexio_exit_code code = TREXIO_SUCCESS;
  handle_ = resolve(SIGMAQ_TREXIO(open))(path.c_str(), mode, back_end, &code);
  if (handle_ == nullptr) check(code == TREXIO_SUCCESS ? TREXIO_OPEN_ERROR : code, "trexio_open");
}

TrexioFile::~TrexioFile() {
  if (handle_ != nullptr) reinterpret_cast<decltype(&trexio_close)>(dlsym(library_, "trexio_close"))(handle_);
}

void TrexioFile::close() {
  check(resolve(SIGMAQ_TREXIO(close))(std::exchange(handle_, nullptr)), "trexio_close");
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
