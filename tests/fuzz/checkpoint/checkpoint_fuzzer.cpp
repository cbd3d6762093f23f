#include "master/davidson/search_space.h"
#include "master/solver/checkpoint.h"
#include "tests/davidson/dense_space.h"

// The bytes are tried as the fields of a manifest of each version, behind a checksum that no fuzzer could
// pass.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sigmaq;
  DenseSpace space(Matrix::Identity(4, 4));
  for (const std::uint32_t version : {1, 2, 3}) {
    try {
      ByteReader manifest(std::as_bytes(std::span(data, size)));
      SavedSolve saved = decode_manifest(manifest, version);
      saved.check();
      auto hashes = saved.vectors.begin();
      for (SectorState& sector : saved.search.sectors) {
        for (Block* block : SectorState::blocks(sector))
          block->assign((hashes++)->size(), space.vector_of(Eigen::Vector4d::Constant(0.5)));
        if (!sector.subspace.basis.empty()) SearchSpace(space, sector.subspace).restart(1, 1);
      }
    } catch (const std::runtime_error&) {
    }
  }
  return 0;
}
