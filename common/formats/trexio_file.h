#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

extern "C" {
#include <trexio.h>
}

namespace sigmaq {

// A function of libtrexio, by type and name. Linking the library would load HDF5 and some thirty others at
// every start, which takes longer than a small solve, so it is loaded when a TREXIO file is first opened.
template <class Signature>
struct TrexioFunction {
  const char* name;
};
#define SIGMAQ_TREXIO(name) (::sigmaq::TrexioFunction<decltype(trexio_##name)>{"trexio_" #name})

// An open TREXIO file. Failures are InputError when reading, and std::runtime_error when writing.
class TrexioFile {
 public:
  // `mode` is libtrexio's: 'r', 'w', or 'u' to overwrite. Messages call the file `name`.
  TrexioFile(const std::filesystem::path& path, char mode, back_end_t back_end, std::string name);
  TrexioFile(const TrexioFile&) = delete;
  TrexioFile& operator=(const TrexioFile&) = delete;
  ~TrexioFile();

  // The library stays loaded for the next file.
  static void* load_library();

  const std::string& name() const { return name_; }

  template <class Signature, class... Args>
  trexio_exit_code attempt(TrexioFunction<Signature> function, Args... args) const {
    return resolve(function)(handle_, args...);
  }

  template <class Signature>
  bool has(TrexioFunction<Signature> function) const {
    return attempt(function) == TREXIO_SUCCESS;
  }

  template <class Signature, class... Args>
  void call(TrexioFunction<Signature> function, Args... args) const {
    check(attempt(function, args...), function.name);
  }

  template <class T>
  T get(TrexioFunction<trexio_exit_code(trexio_t*, T*)> function) const {
    T value{};
    call(function, &value);
    return value;
  }

  // Reports what only closing can, such as a full disk.
  void close();

 private:
  template <class Signature>
  Signature* resolve(TrexioFunction<Signature> function) const {
    return reinterpret_cast<Signature*>(symbol(function.name));
  }
  void* symbol(const char* name) const;
  void check(trexio_exit_code code, std::string_view action) const;

  std::string name_;
  bool is_writing_;
  bool hdf5_has_failed_ = false;
  void* library_;
  trexio_t* handle_ = nullptr;
};

template <class Function>
void write_names(const TrexioFile& file, Function function, const std::vector<std::string>& names) {
  constexpr int kLongestName = 256;
  std::vector<const char*> pointers(names.size());
  std::ranges::transform(names, pointers.begin(), [](const std::string& name) { return name.c_str(); });
  file.call(function, pointers.data(), kLongestName);
}

}  // namespace sigmaq
