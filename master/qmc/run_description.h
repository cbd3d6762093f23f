#pragma once

#include <string>
#include <vector>

#include "common/jobs/qmc_job.h"

namespace sigmaq {

constexpr std::size_t kMostTimeSteps = 16;

// What all the blocks of a run directory have in common.
struct RunDescription {
  std::string title;              // one line about the trial function
  Hash trial{};                   // of its stored bytes
  std::vector<QmcSeries> series;  // by time step, in which alone they differ
  bool is_optimised = false;

  const qmc::Parameters& parameters() const { return series.front().parameters; }
};

// One start of sampling. Each repeats the description, so that no single damaged frame loses the run.
struct RunSession {
  std::uint64_t number = 0;
  std::uint64_t seed = 0;
  RunDescription description;
};

// Decoding throws std::runtime_error.
Bytes encode(const RunSession& session);
RunSession decode_session(ByteView bytes);

std::string_view name_of(qmc::Method method);
std::string_view name_of(qmc::JastrowTerms terms);

// These return what `first` has and `second` has not, as in "--walkers 64, not 128"; or nothing.
std::string difference(const RunDescription& first, const RunDescription& second, bool time_steps_count);
// It leaves out the Jastrow factor's parameters.
std::string difference(const qmc::TrialFunction& first, const qmc::TrialFunction& second);
bool have_same_jastrow(const qmc::TrialFunction& first, const qmc::TrialFunction& second);

}  // namespace sigmaq
