#include <cstdlib>
#include <cstring>

#include "common/protocol/job_file.h"
#include "common/support/errors.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

// Now and then it starts again from a sound file, so it needs no corpus.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  if (seed % 64 != 0) return LLVMFuzzerMutate(data, size, capacity);
  const auto keys = sigmaq::KeyPair::generate();
  const std::string sound = sigmaq::format_job_file({{"node", 1}, {"[::]", 1}, keys, keys});
  return sound.copy(reinterpret_cast<char*>(data), capacity);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sigmaq::JobFile read;
  try {
    read = sigmaq::parse_job_file({reinterpret_cast<const char*>(data), size}, "fuzz");
  } catch (const sigmaq::InputError&) {
    return 0;
  }
  if (sigmaq::parse_job_file(sigmaq::format_job_file(read), "fuzz") != read) std::abort();
  return 0;
}
