#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

extern "C" {
#include <trexio.h>
}

namespace sigmaq {

// A function of libtrexio, by type and name. Linking the library would load HDF5 and some thirty others at
// every start, which takes longer than a small solve, so it is loaded when a TREXIO file is first opened.
// Only functions that releases 2.2 to 2.6 have alike may be named; trexio_raw.h reaches the other fields.
template <class Signature>
struct TrexioFunction {
  const char* name;
};
#define SIGMAQ_TREXIO(name) (::sigmaq::TrexioFunction<decltype(trexio_##name)>{"trexio_" #name})

// Loads libtrexio, and keeps other threads out of it: neither it nor every build of HDF5 is thread-safe.
class TrexioLibrary {
 public:
  TrexioLibrary();

  // Of libtrexio, or of its HDF5. Null if there is none.
  void* find(const char* name) const;

  template <class Signature>
  Signature* resolve(TrexioFunction<Signature> function) const {
    return reinterpret_cast<Signature*>(symbol(function.name));
  }

 private:
  void* symbol(const char* name) const;

  std::lock_guard<std::recursive_mutex> turn_;
  void* handle_;
};

// An open TREXIO file. Failures are InputError when reading, and std::runtime_error when writing.
class TrexioFile {
 public:
  // `mode` is libtrexio's: 'r', 'w', or 'u' to overwrite. Messages call the file `name`.
  TrexioFile(std::filesystem::path path, char mode, back_end_t back_end, std::string name);
  // For reading, in the back end that the file has.
  explicit TrexioFile(const std::filesystem::path& path);
  TrexioFile(const TrexioFile&) = delete;
  TrexioFile& operator=(const TrexioFile&) = delete;
  ~TrexioFile();

  const std::filesystem::path& path() const { return path_; }
  const std::string& name() const { return name_; }
  bool is_text() const { return is_text_; }
  bool is_writing() const { return is_writing_; }
  // After a failed write, HDF5 keeps objects that it has freed, and crashes if their file is closed.
  bool is_broken() const { return hdf5_has_failed_; }
  const TrexioLibrary& library() const { return library_; }

  template <class Signature, class... Args>
  trexio_exit_code attempt(TrexioFunction<Signature> function, Args... args) const {
    return library_.resolve(function)(handle_, args...);
  }

  template <class Signature>
  bool has(TrexioFunction<Signature> function) const {
    const trexio_exit_code code = attempt(function);
    if (code != TREXIO_HAS_NOT) check(code, function.name);
    return code == TREXIO_SUCCESS;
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

  [[noreturn]] void fail(std::string_view cause, std::string_view action) const;

 private:
  void check(trexio_exit_code code, std::string_view action) const;

  TrexioLibrary library_;
  std::filesystem::path path_;
  std::string name_;
  bool is_text_;
  bool is_writing_;
  bool hdf5_has_failed_ = false;
  trexio_t* handle_ = nullptr;
};

// An array of strings, without their blanks.
template <class Function>
std::vector<std::string> read_names(const TrexioFile& file, Function function, int count) {
  constexpr int kLongestName = 255;
  std::vector<std::array<char, kLongestName + 1>> buffers(count);
  std::vector<char*> pointers(count);
  std::ranges::transform(buffers, pointers.begin(), [](auto& buffer) { return buffer.data(); });
  file.call(function, pointers.data(), kLongestName);
  std::vector<std::string> names(pointers.begin(), pointers.end());
  for (std::string& name : names) std::erase_if(name, [](char c) { return c <= ' '; });
  return names;
}

template <class Function>
void write_names(const TrexioFile& file, Function function, const std::vector<std::string>& names) {
  constexpr int kLongestName = 256;
  std::vector<const char*> pointers(names.size());
  std::ranges::transform(names, pointers.begin(), [](const std::string& name) { return name.c_str(); });
  file.call(function, pointers.data(), kLongestName);
}

}  // namespace sigmaq
