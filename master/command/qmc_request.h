#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "common/formats/trial_input.h"
#include "master/qmc/sampling.h"

namespace sigmaq {

// What `sigmaq qmc` and `sigmaq qmc-result` write.
struct QmcOutputs {
  std::optional<std::filesystem::path> json, csv, blocks_csv, plot, fit_plot;
  AnalysisOptions analysis;
};

// The command line of `sigmaq qmc`, checked as far as it can be without any file.
struct QmcRequest {
  TrialRequest trial;
  qmc::JastrowTerms jastrow = qmc::JastrowTerms::kThreeBody;
  bool corrects_cusps = true;
  bool optimises = true;
  qmc::Parameters parameters;
  std::vector<double> time_steps;  // ascending; none for the default
  bool extrapolates = false;
  StopConditions until;
  std::optional<std::uint64_t> seed;
  Resources resources;
  std::optional<std::filesystem::path> run_directory, jastrow_from, job_file;
  bool local_work = true;
  QmcOutputs outputs;

  // By time step, whose default depends on the nuclei. Throws InputError.
  std::vector<QmcSeries> series_for(const qmc::TrialFunction& trial) const;
};

struct QmcResultRequest {
  std::vector<std::filesystem::path> directories;
  QmcOutputs outputs;
};

// These return nothing when they have answered --help or --version.
std::optional<QmcRequest> parse_qmc_request(std::span<char* const> arguments);
std::optional<QmcResultRequest> parse_qmc_result_request(std::span<char* const> arguments);
// The directory that receives comes first.
std::optional<std::vector<std::filesystem::path>> parse_qmc_merge_request(std::span<char* const> arguments);

}  // namespace sigmaq
