#include <fstream>

#include "common/support/errors.h"
#include "master/davidson/search_space.h"
#include "master/solver/checkpoint.h"
#include "tests/support/temporary_folder.h"

// The bytes are tried as a whole manifest, and as the part behind its checksum, which no fuzzer could pass.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sigmaq;
  static const TemporaryFolder folder;
  std::ofstream(folder.path() / "sigmaq.checkpoint")
      .write(reinterpret_cast<const char*>(data), std::streamsize(size));
  try {
    Checkpoint(folder.path(), {}).load({});
  } catch (const InputError&) {
  }
  constexpr std::size_t kHeader = 32;
  try {
    SavedSolve saved = decode_search(
        std::as_bytes(std::span(data, size)).subspan(std::min(size, kHeader)),
        [](const Hash& hash) { return LongVector(Vector(hash[0] % 64 == 0 ? 3 : 4, 0.5), {}); });
    for (BlockState& block : saved.search.blocks)
      if (!block.subspace.basis.empty()) SearchSpace(block.subspace, {}).restart(1, 1);
  } catch (const std::runtime_error&) {
  }
  return 0;
}
