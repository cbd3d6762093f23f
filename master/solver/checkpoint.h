#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "common/support/bytes.h"
#include "master/davidson/search_state.h"
#include "master/solver/checkpoint_folder.h"

namespace sigmaq {

constexpr std::uint32_t kCheckpointVersion = 1;

struct SavedSolve {
  double spin_penalty = 0;
  SearchState search;
};

// A folder with a manifest and one file for each long vector, named by its hash. An iteration adds only its
// new vectors and then replaces the manifest, so the folder holds a whole state at every moment.
class Checkpoint {
 public:
  // Creates and locks the folder. `problem` tells one solve from another. Throws InputError.
  Checkpoint(std::filesystem::path folder, const Hash& problem);

  // Empty for a new folder. Throws InputError, and changes nothing, if it is damaged or of another problem.
  std::optional<SavedSolve> load(const ScratchFolder& scratch);

  // Throws std::system_error if it cannot write; the state saved before then still stands.
  void save(double spin_penalty, const SearchState& search);

 private:
  void remove_unused_files() const;

  CheckpointFolder folder_;
  std::set<std::string> in_use_;  // the vector files that the manifest on disk names
};

// The part of a manifest between its header and its checksum. Throws std::runtime_error unless it is
// consistent.
SavedSolve decode_search(ByteView bytes, const std::function<LongVector(const Hash&)>& read_vector);

}  // namespace sigmaq
