#pragma once

#include "common/formats/trial_input.h"
#include "master/qmc/sampling.h"

namespace sigmaq {

struct FitRequest {
  std::optional<std::string> polynomial{};  // "linear" or "quadratic"; default: as the energies demand
  bool is_needed = false;                   // a single time step is then refused
};

// A QMC run. A message that is about one of these fields names it as a Setting.
struct QmcRequest {
  std::string method{};
  std::optional<std::uint64_t> walkers{}, seed{};
  std::vector<double> time_step{};
  bool extrapolate = false;
  std::optional<double> warm_up{}, weight_memory{}, error{};
  std::optional<std::string> time{};
  std::optional<std::uint64_t> blocks{};
  TrialRequest trial{};
  std::optional<std::string> jastrow{};
  bool no_optimise = false, no_cusp = false;
  std::optional<std::filesystem::path> jastrow_from{}, run_dir{};
  FitRequest fit{};
  bool is_watched = false;  // see SamplingOptions
};

// Each checks the fields that it reads, and throws InputError.
StopConditions stop_conditions_of(const QmcRequest& request);
qmc::JastrowTerms jastrow_terms_of(const QmcRequest& request);
QmcSampling sampling_of(const QmcRequest& request, double default_time_step);
std::optional<int> degree_of(const FitRequest& fit, std::size_t time_steps);

}  // namespace sigmaq
