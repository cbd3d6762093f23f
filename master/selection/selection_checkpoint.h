#pragma once

#include "master/selection/irrep_space.h"
#include "master/solver/checkpoint_folder.h"

namespace sigmaq {

// A manifest with the spaces that are to be solved next, and a solve's checkpoint for each of those. The
// limits are no part of the problem, so a finished selection can be taken further.
class SelectionCheckpoint {
 public:
  // `whole` must outlive it. Throws InputError.
  SelectionCheckpoint(std::filesystem::path folder, const Problem& whole, const WaveFunction& start,
                      const SelectionGoal& goal);

  const std::filesystem::path& path() const { return folder_.path(); }

  std::optional<SelectionState> load(const WaveFunction& start) const;
  // Throws std::system_error if it cannot write; the state saved before then still stands.
  void save(const SelectionState& state) const;
  std::filesystem::path folder_of_solve(const IrrepSpace& irrep_space, std::size_t roots,
                                        const Integrals& integrals) const;

 private:
  CheckpointFolder folder_;
  const Problem& whole_;
  Hash fingerprint_;
  Hash old_fingerprint_;
};

// Version 1, which release 0.2.0 wrote.
Hash selection_fingerprint_of_version_1(const Problem& whole, const WaveFunction& start,
                                        const SelectionGoal& goal);
SelectionState decode_selection_of_version_1(Decoder& manifest, const Problem& whole,
                                             const WaveFunction& start);

}  // namespace sigmaq
