#pragma once

#include "master/selection/first_spaces.h"
#include "master/selection/selection_state.h"
#include "master/solver/checkpoint_folder.h"

namespace sigmaq {

// A manifest with a selection's state, and a solve's checkpoint for each space that is to be solved next. The
// limits are no part of the problem, so a finished selection can be taken further.
class SelectionCheckpoint {
 public:
  // `problem` must outlive it. Throws InputError.
  SelectionCheckpoint(std::filesystem::path folder, const SelectionProblem& problem,
                      const WaveFunction& start, const SelectionGoal& goal);

  const std::filesystem::path& path() const { return folder_.path(); }

  std::optional<SelectionState> load(const WaveFunction& start);
  // A full disk must not end a selection that can still finish. It gets a note, and the state saved before
  // stands.
  void save(const SelectionState& state, const Monitor& monitor) const;
  std::filesystem::path folder_of_solve(const IrrepSpace& irrep_space, std::size_t roots,
                                        const Integrals& integrals) const;

 private:
  CheckpointFolder folder_;
  const SelectionProblem& problem_;
  bool asks_for_natural_orbitals_;
  std::array<Hash, 3> fingerprints_;  // by version, less one
};

// Versions 1 and 2 knew one group of states, and only given and natural orbitals.
Hash old_selection_fingerprint(std::uint32_t version, const Problem& whole, const WaveFunction& start,
                               bool asks_for_natural_orbitals);
SelectionState decode_old_selection(ContainerReader& manifest, const Problem& whole,
                                    const WaveFunction& start, bool asks_for_natural_orbitals);

}  // namespace sigmaq
