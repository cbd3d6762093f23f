#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "common/support/errors.h"

namespace sigmaq {

inline void demand(bool promise) {
  if (!promise) std::abort();
}

// Calls read(path) on a file that holds the bytes. It may fail only with an InputError of one line.
template <class Read>
int read_from_memory(const std::uint8_t* data, std::size_t size, Read read) {
  const int descriptor = memfd_create("input", 0);
  demand(write(descriptor, data, size) == ssize_t(size));
  try {
    read("/proc/self/fd/" + std::to_string(descriptor));
  } catch (const InputError& error) {
    demand(std::string_view(error.what()).find('\n') == std::string_view::npos);
  }
  close(descriptor);
  return 0;
}

}  // namespace sigmaq
