#pragma once

#include <map>

#include "common/jobs/shard_program.h"
#include "common/support/scratch_file.h"
#include "common/vectors/row_algebra.h"

namespace sigmaq {

namespace device {
class Device;
}

namespace shard {
inline void require(bool condition) {
  if (!condition) throw std::runtime_error("the step does not fit the job");
}
}  // namespace shard

// One rank's rows of the long vectors, and the instructions that need nothing else.
class ShardVectors {
 public:
  // They lie on the `device` if there is one.
  ShardVectors(ScratchFolder scratch, device::Device* device)
      : scratch_(std::move(scratch)), device_(device) {}

  // The instructions that follow are in that step and sector, on those rows, and add to `yield`.
  void open(Interval rows, std::uint64_t step, std::size_t sector, StepYield& yield);

  RowAlgebra& algebra() const { return *algebra_; }
  void keep(const shard::VectorIds& ids, const Block& vectors);

  void run(const shard::Drop& drop);
  void run(const shard::Allocate& allocate);
  void run(const shard::Write& write);
  void run(const shard::Scatter& scatter);
  void run(const shard::Gather& gather);
  void run(const shard::Noise& noise);
  void run(const shard::InnerProducts& products);
  void run(const shard::Combine& combine);
  void run(const shard::Precondition& precondition);
  void run(const shard::FindEmptyRow& search);
  void run(const shard::Publish& publish);

 private:
  struct Kept {
    std::size_t sector;
    VectorHandle vector;
  };
  // Those of some functions that lie here.
  struct OwnRows {
    Eigen::Index before;  // how many come earlier
    Rows rows;
  };

  VectorHandle find(shard::VectorId id) const;
  Block find(const shard::VectorIds& ids) const;
  OwnRows among(const shard::Functions& functions) const;
  void report(const Matrix& sums);

  ScratchFolder scratch_;
  device::Device* device_;
  std::unique_ptr<RowAlgebra> algebra_;
  std::map<shard::VectorId, Kept> vectors_;
  Interval rows_;
  std::uint64_t step_ = 0;
  std::size_t sector_ = 0;
  StepYield* yield_ = nullptr;
};

}  // namespace sigmaq
