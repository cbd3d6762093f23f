#pragma once

#include "master/driver/qmc_request.h"

namespace sigmaq {

struct QmcResult : Analysis {
  // What only the calculation that sampled knows.
  struct Session {
    std::filesystem::path run_dir;
    std::uint64_t seed = 0;
    std::string_view stopped_by;
    double seconds = 0, sampling_seconds = 0;  // the first since the Run began
  };

  RunDescription description;
  Ledger ledger;
  Notice why_not{};  // empty if it has what was asked for
  std::optional<Session> session{};
};

// Notes why the result may not be what it seems.
QmcResult result_of(RunDescription description, Ledger ledger, const AnalysisOptions& options,
                    const Monitor& monitor);

// Of one run, or of several together, also while they go on. `skip` is that of AnalysisOptions. Throws
// InputError, or Stopped if one has not begun to sample.
QmcResult qmc_result(std::span<const std::filesystem::path> run_dirs, const FitRequest& fit,
                     std::optional<std::uint64_t> skip, const Monitor& monitor);

// Adds the blocks of each of `run_dirs` to the run in `into`, which may be new. Throws likewise.
std::vector<RunDirectory::Merged> qmc_merge(const std::filesystem::path& into,
                                            std::span<const std::filesystem::path> run_dirs,
                                            const Monitor& monitor);

}  // namespace sigmaq
