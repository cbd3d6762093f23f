#pragma once

#include <string_view>

#include "common/jobs/executor.h"
#include "common/sigma/density_kernel.h"

namespace sigmaq {

// The job kind for two-particle density matrices. A round is a bra and a ket. A unit is a share of the work,
// and its result is a whole table in the order of DensityLayout; the units' tables add up.
constexpr std::string_view kDensityKind = "density-2";

JobDefinition density_job(const Space& space);

Round density_round(const StatePair& states, const DensityLayout& layout, std::uint32_t units);

// `index` is what a solve in this process has left, if any. It is used if it is of the same space.
std::unique_ptr<Worker> make_density_worker(std::span<const ByteView> blobs, const Resources& resources,
                                            std::shared_ptr<const ListIndex> index = nullptr);

}  // namespace sigmaq
