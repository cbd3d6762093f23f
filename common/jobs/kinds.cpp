#include <fmt/format.h>

#include <stdexcept>

#include "common/jobs/density_job.h"
#include "common/jobs/perturbation_job.h"
#include "common/jobs/qmc_job.h"
#include "common/jobs/shard_job.h"

namespace sigmaq {

std::unique_ptr<Worker> prepare_worker(std::string_view kind, std::span<const ByteView> blobs,
                                       const Resources& resources) {
  if (kind == kShardKind) return make_shard_worker(blobs, resources);
  if (kind == kDensityKind) return make_density_worker(blobs, resources);
  if (kind == kQmcKind) return make_qmc_worker(blobs, resources);
  if (kind == kPerturbationKind) return make_perturbation_worker(blobs, resources);
  throw std::runtime_error(fmt::format("this build does not know jobs of kind '{}'", kind));
}

}  // namespace sigmaq
