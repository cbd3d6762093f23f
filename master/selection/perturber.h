#pragma once

#include "common/selection/screening.h"
#include "master/selection/track.h"

namespace sigmaq {

// One step's perturbation of solved tracks, as one job. A screened pass over every batch gives the candidates
// and most of the PT2; what it leaves out is then sampled, batch by batch.
class Perturber {
 public:
  struct Settings {
    double growth = 1;  // the factor by which the tracks are about to grow
    bool is_last = false;
  };

  Perturber(const Problem& whole, const TermCounter& counter, const SelectionGoal& goal, Executor& executor,
            const SelectOptions& options, std::vector<Track>& tracks, const Settings& settings);

  // Fills each track's candidates and its states' screened sums.
  void screen();

  // Fills the PT2 of the wanted states.
  void complete_pt2(std::uint64_t turn);

 private:
  struct Screened {
    PerturbationPass pass;
    std::size_t wanted_candidates = 0;
    std::vector<double> thresholds{};  // to try, for as long as they give too few candidates
    std::vector<PerturbationSums> sums{};
  };

  Screened plan_pass(const Track& track, const PerturbedStates& states) const;
  PassResult run(const PerturbationPass& pass) const;
  double wanted_error(const Track::State& state) const;

  const Problem& whole_;
  const TermCounter& counter_;
  const SelectionGoal& goal_;
  Executor& executor_;
  const SelectOptions& options_;
  std::vector<Track>& tracks_;
  Settings settings_;
  std::vector<Screened> screened_;
};

}  // namespace sigmaq
