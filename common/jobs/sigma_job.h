#pragma once

#include <functional>
#include <string_view>

#include "common/jobs/executor.h"
#include "common/jobs/trial_vectors.h"
#include "common/sigma/kernel.h"

namespace sigmaq {

// The job kind σ = H·X. A round is a sector and a block of vectors; a unit is a run of rows of σ.
// The name changes whenever the encoding or the order of determinants does.
constexpr std::string_view kSigmaKind = "sigma-1";

// No round will have more than `widest` vectors.
JobDefinition sigma_job(const Integrals& integrals, const Space& space, int widest);

// The result holds, for each function of the sector, σ of all the vectors.
Round sigma_round(Sector sector, std::span<const Vector> vectors, Precision precision);

// The rows of a sector of `size` functions that some units stand for.
Interval functions_of(UnitRange units, std::size_t size);

// An estimate of the bytes that a worker needs with no index kept.
double least_worker_memory(const Integrals& integrals, const KernelShape& shape, int widest, int threads);

// `observe` is called after each task.
std::unique_ptr<Worker> make_sigma_worker(std::span<const ByteView> blobs, const Resources& resources,
                                          std::function<void(const IndexStatistics&)> observe = {});

}  // namespace sigmaq
