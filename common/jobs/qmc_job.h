#pragma once

#include <string_view>

#include "common/jobs/executor.h"
#include "common/jobs/qmc_blocks.h"
#include "common/qmc/parameters.h"
#include "common/qmc/trial_function.h"

namespace sigmaq {

// The open-ended job kind of quantum Monte Carlo. Each thread is a worker, with one population for each
// series, and gives them a block in turn.
constexpr std::string_view kQmcKind = "qmc-1";

struct QmcSeries {
  qmc::Parameters parameters;
  std::uint64_t block_strides = 1;
};

// With blocks about as long as the walkers' memory.
QmcSeries series_of(const qmc::Parameters& parameters);

JobDefinition qmc_job(const qmc::TrialFunction& trial, std::span<const QmcSeries> series);

struct QmcStart {
  std::uint64_t seed = 0;
  std::uint64_t session = 0;
  std::vector<std::uint64_t> blocks;  // of each series, after which the stream's threads end; or none
  std::vector<double> walkers;
};

Bytes encode(const QmcStart& start);

struct QmcParcel {
  std::vector<BlockRecord> records;
  std::vector<double> walkers;  // a few, now and then, for the pool
};

Bytes encode(const QmcParcel& parcel);
// Takes any number of parcels. Throws std::runtime_error unless they fit a job of that shape.
QmcParcel decode_parcels(ByteView bytes, std::size_t series, int electrons);

// Throws InputError.
void require_room_for_walkers(int electrons, std::span<const QmcSeries> series, const Resources& resources);

std::unique_ptr<Worker> make_qmc_worker(std::span<const ByteView> blobs, const Resources& resources);

}  // namespace sigmaq
