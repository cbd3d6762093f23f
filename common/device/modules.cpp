#include "common/device/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include <filesystem>
#include <optional>

namespace sigmaq::device {
namespace {

namespace fs = std::filesystem;

// The program, the library or the Python module.
fs::path file_of_this_code() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&file_of_this_code), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  return fs::canonical(object != nullptr && *object->l_name != 0 ? object->l_name : "/proc/self/exe");
}

std::optional<uid_t> owner_of(const fs::path& file) {
  struct stat status {};
  return lstat(file.c_str(), &status) == 0 ? std::optional(status.st_uid) : std::nullopt;
}

}  // namespace

const Module* load_module(const std::string& name) {
  // The Python module lies deepest, in lib/python3/site-packages/sigmaq.
  constexpr int kMostLevels = 5;
  const fs::path own = file_of_this_code(), relative = fs::path("lib/sigmaq") / (name + ".so");
  fs::path folder = own;
  for (int level = 0; level < kMostLevels; ++level) {
    folder = folder.parent_path();
    const fs::path file = folder / relative;
    // A folder above may be one like /tmp, where anybody could leave such a file.
    if (!owner_of(file) || owner_of(file) != owner_of(own)) continue;
    void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* const entry = library != nullptr ? dlsym(library, "sigmaq_device_module") : nullptr;
    if (entry == nullptr) throw std::runtime_error(dlerror());
    const Module* const module =
        reinterpret_cast<decltype(&sigmaq_device_module)>(entry)(SIGMAQ_DEVICE_FINGERPRINT);
    if (module == nullptr) throw std::runtime_error(file.string() + " is of another version of sigmaq");
    return module;
  }
  return nullptr;
}

}  // namespace sigmaq::device
