#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "master/qmc/extrapolation.h"
#include "master/qmc/ledger.h"

namespace sigmaq {

enum Property {
  kEnergy,
  kVariance,
  kKinetic,
  kPotential,
  kDipoleX,
  kDipoleY,
  kDipoleZ,
  kAcceptance,
  kProperties
};
constexpr std::array<std::string_view, kProperties> kPropertyNames{
    "energy", "variance", "kinetic", "potential", "dipole_x", "dipole_y", "dipole_z", "acceptance"};

struct Averages {
  std::array<Estimate, kProperties> of;
  std::uint64_t blocks = 0;  // in the means; what is left over counts as one
  std::uint64_t samples = 0;
  std::uint64_t workers = 0;  // that ever reported
};

struct SeriesResult : Averages {
  double time_step = 0;
  WarmUp dropped;  // beyond the warm-up that workers do not report
};

// Of one series, or extrapolated from several to a time step of 0.
struct Analysis : Averages {
  std::vector<SeriesResult> series;  // by time step
  std::optional<PolynomialFit> fit;  // of the energy

  bool has_energy() const { return of[kEnergy].error >= 0; }
};

struct AnalysisOptions {
  std::optional<int> degree;          // default: 2 if the energies are clearly curved, and else 1
  std::optional<std::uint64_t> skip;  // blocks of each worker; default: as long as they drift
  bool energy_only = false;
};

Analysis analyse(const Ledger& ledger, const AnalysisOptions& options = {});

// What a series was while its workers had done ever more of their blocks. The last is `last` itself.
std::vector<Averages> history_of(const Ledger& ledger, const SeriesResult& last, bool energy_only = false);

}  // namespace sigmaq
