#pragma once

#include <string_view>

#include "common/jobs/executor.h"
#include "common/selection/configurations.h"
#include "common/selection/perturbation.h"

namespace sigmaq {

// The job kind of selection and PT2. A round is a pass over the batches of one set of states; they are dealt
// to its units in turn. The name changes whenever the encoding or the batches do.
constexpr std::string_view kPerturbationKind = "perturbation-2";

JobDefinition perturbation_job(const Integrals& integrals, const Symmetry& symmetry);
// For a worker in this process alone, which is handed its tables.
JobDefinition perturbation_job_without_integrals();
void add_states(JobDefinition& job, const PerturbedStates& states);

struct PerturbationPass {
  std::uint32_t set = 0;  // of states, in the order in which they were added
  Screening screening;
  std::vector<double> weights;  // by state
  std::uint32_t units = 1;
  std::uint64_t candidates_per_unit = 0;
};

struct PassResult {
  std::vector<PerturbationSums> sums;  // by state
  ScoredList candidates;
};

PassResult run_pass(Executor& executor, const PerturbationPass& pass, int orbitals,
                    std::array<int, 2> electrons);

// It builds its own tables, unless it is given some.
std::unique_ptr<Worker> make_perturbation_worker(std::span<const ByteView> blobs, const Resources& resources,
                                                 std::shared_ptr<const PerturbationTables> tables = nullptr);

}  // namespace sigmaq
