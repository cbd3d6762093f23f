#pragma once

#include "master/selection/track.h"
#include "master/solver/checkpoint_folder.h"

namespace sigmaq {

constexpr std::uint32_t kSelectionCheckpointVersion = 1;

// A manifest with the spaces that are to be solved next, and a solve's checkpoint for each of those. The
// limits are no part of the problem, so a finished selection can be taken further.
class SelectionCheckpoint {
 public:
  // Throws InputError.
  SelectionCheckpoint(std::filesystem::path folder, const Problem& whole, const WaveFunction& start,
                      const SelectionGoal& goal);

  const std::filesystem::path& path() const { return folder_.path(); }

  std::optional<SelectionState> load(const Problem& whole) const;
  // Throws std::system_error if it cannot write; the state saved before then still stands.
  void save(const SelectionState& state) const;
  std::filesystem::path folder_of_solve(const Track& track, std::size_t roots,
                                        const Integrals& integrals) const;

 private:
  CheckpointFolder folder_;
};

}  // namespace sigmaq
