#pragma once

#include "master/driver/machines.h"
#include "master/driver/qmc_result.h"

namespace sigmaq {

// A QMC run, from its request to its result.
class QmcCalculation {
 public:
  // Reads the trial function and checks all that can be checked, and writes nothing. The Run is one for
  // sampling, and must outlive it. Throws InputError.
  QmcCalculation(QmcRequest request, const Run& run);

  // Once only. Begins the run directory or continues it, and samples. Throws InputError if that holds another
  // run. A stop gives a result that says so, or throws Stopped if sampling has not begun.
  QmcResult run();

 private:
  void read_trial();
  void begin(RunDirectory& directory);
  void resume(const StoredRun& stored);

  QmcRequest request_;
  const Run& run_;
  std::optional<RemoteStream> remote_;
  SamplingOptions options_;
  qmc::TrialFunction trial_;
  RunDescription wanted_;
  double spare_memory_ = 0;
};

}  // namespace sigmaq
