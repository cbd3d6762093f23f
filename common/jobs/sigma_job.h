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

// `write` fills in each of `width` vectors of `size` functions, as doubles or as RoundedRuns. The result
// holds, for each function, σ of all the vectors.
Round sigma_round(Sector sector, std::size_t size, int width, Precision precision,
                  const std::function<void(int, std::span<std::byte>)>& write);

// The rows of a sector of `size` functions that some units stand for.
Interval functions_of(UnitRange units, std::size_t size);

// Each task brings any `statistics` up to date.
std::unique_ptr<Worker> make_sigma_worker(std::span<const ByteView> blobs, const Resources& resources,
                                          IndexStatistics* statistics = nullptr);

}  // namespace sigmaq
