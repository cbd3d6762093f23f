#pragma once

#include <deque>

#include "master/density/density_calculator.h"
#include "master/resident/resident_sector.h"
#include "master/solver/logged_states.h"
#include "master/solver/problem.h"

namespace sigmaq {

// Density matrices of states that no process holds whole. Each rank keeps some rows of the bra, and the ket
// passes by in rounded layers. A loss repeats the pair of states that was under way.
class LoggedDensities {
 public:
  // They are found in this way for a product of strings, unless their tables would outweigh its vectors.
  static bool suit(const Problem& problem);

  // The arguments must outlive it.
  LoggedDensities(const LoggedStates& logged, const Problem& problem, int order, bool has_transitions,
                  const Workplace& workplace);
  ~LoggedDensities();

  PackedDensities packed(std::size_t bra, std::size_t ket);

 private:
  std::vector<DensityTable> find_tables(std::size_t bra, std::size_t ket);

  const LoggedStates& logged_;
  const Workplace& workplace_;
  int order_;
  int layers_;
  std::vector<Sector> sectors_;
  std::vector<Space> parts_;
  MemoryNeed need_;
  Crew crew_;
  SpotChecks checks_;
  bool is_assembled_ = false;
};

}  // namespace sigmaq
