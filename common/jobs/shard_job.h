#pragma once

#include <string_view>

#include "common/jobs/executor.h"
#include "common/sigma/kernel.h"
#include "common/support/scratch_file.h"

namespace sigmaq {

// The resident job of a solve: each rank keeps some rows of every long vector, and runs the master's programs
// on them (shard_program.h). The name changes whenever the encoding or the order of determinants does.
constexpr std::string_view kShardKind = "shards-1";

JobDefinition shard_job(const Integrals& integrals, const Space& space, const std::vector<Sector>& sectors);

// An estimate of what a worker holds beside its kernel and its vectors.
double shard_data_bytes(const Integrals& integrals, const KernelShape& shape, int widest);

// Only a worker with a `scratch` folder obeys Hold::spills. If its `device` fails, its next step throws
// HolderLost, and it then holds rows on its cores.
std::unique_ptr<Worker> make_shard_worker(std::span<const ByteView> blobs, const Resources& resources,
                                          const ScratchFolder& scratch = {}, DeviceAccess* device = nullptr);

// The same factory, but for workers of this job, which may use that device.
WorkerFactory with_device(WorkerFactory factory, DeviceAccess& device);

}  // namespace sigmaq
