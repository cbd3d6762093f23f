#include "common/jobs/sigma_job.h"

#include <omp.h>

#include <map>
#include <stdexcept>

#include "common/jobs/chemistry_blobs.h"

namespace sigmaq {
namespace {

struct RoundHeader {
  Sector sector;
  Precision precision;
  int width;
};

std::uint32_t units_for(std::size_t size) {
  return std::uint32_t(
      std::max(std::clamp<std::size_t>(size / 64, 1, 256), std::min<std::size_t>(size / 4096, 16384)));
}

class SigmaWorker : public Worker {
 public:
  SigmaWorker(std::span<const ByteView> blobs, const Resources& resources, IndexStatistics* statistics)
      : threads_(resources.threads), statistics_(statistics) {
    if (blobs.size() != 3) throw std::runtime_error("a sigma job has three blobs");
    omp_set_num_threads(threads_);
    integrals_ = decode_integrals(blobs[0]);
    space_ = decode_space(blobs[1]);
    if (space_.orbitals() != integrals_.orbitals)
      throw std::runtime_error("the space does not fit the integrals");
    const int widest = ByteReader(blobs[2]).get<int>();
    const KernelShape shape = shape_of(space_);
    // A slave also holds a round's input and its results, and those of the round before until they are sent.
    const double in_transit =
        statistics == nullptr ? 3 * sizeof(double) * widest * std::ranges::max(shape.size.determinants) : 0;
    const double left =
        double(resources.memory) - double(integrals_.bytes()) - space_bytes(shape) - in_transit;
    kernel_ = make_kernel(integrals_, space_, widest, {threads_, std::size_t(std::max(0.0, left))});
  }

  void begin_round(ByteView input) override {
    omp_set_num_threads(threads_);
    const auto [sector, precision, width] = ByteReader(input).get<RoundHeader>();
    if (sector.label < 0 || sector.label >= space_.symmetry.label_count() ||
        std::abs(sector.flip) > int(space_.is_flip_closed) || width < 1 || width > kWidestBlock)
      throw std::runtime_error("the round does not fit the job");
    if (!parts_.contains(sector)) parts_[sector] = space_.sector_of(sector);
    const Space& part = parts_[sector];
    size_ = part.size();
    width_ = width;
    kernel_->load(part, decode_vectors(input.subspan(sizeof(RoundHeader)), precision, size_, width), width);
  }

  std::size_t result_size(UnitRange units) const override {
    return functions_of(units, size_).size() * width_ * sizeof(double);
  }

  void run(UnitRange units, std::span<std::byte> result) override {
    omp_set_num_threads(threads_);
    kernel_->multiply(functions_of(units, size_), reinterpret_cast<double*>(result.data()));
    if (statistics_ != nullptr) *statistics_ = kernel_->statistics();
  }

 private:
  ReleaseOnExit release_;
  int threads_;
  IndexStatistics* statistics_;
  Integrals integrals_;
  Space space_;
  std::map<Sector, Space> parts_;
  std::unique_ptr<Kernel> kernel_;
  std::size_t size_ = 0;
  int width_ = 0;
};

}  // namespace

JobDefinition sigma_job(const Integrals& integrals, const Space& space, int widest) {
  JobDefinition job{std::string(kSigmaKind), {}};
  job.blobs.push_back(encode(integrals));
  job.blobs.push_back(encode(space));
  ByteWriter settings;
  settings.put(widest);
  job.blobs.push_back(settings.take());
  return job;
}

Round sigma_round(Sector sector, std::size_t size, int width, Precision precision,
                  const std::function<void(int, std::span<std::byte>)>& write) {
  ByteWriter header;
  header.put(RoundHeader{sector, precision, width});
  Round round{header.take(), {}, {}};
  const std::size_t each = encoded_size(precision, size);
  round.input.resize(sizeof(RoundHeader) + width * each);
  for (int v = 0; v < width; ++v)
    write(v, std::span(round.input).subspan(sizeof(RoundHeader) + v * each, each));
  for (std::uint32_t unit = 0; unit <= units_for(size); ++unit)
    round.result_offsets.push_back(functions_of({0, unit}, size).last * width * sizeof(double));
  return round;
}

Interval functions_of(UnitRange units, std::size_t size) {
  const std::uint32_t count = units_for(size);
  if (units.first > units.last || units.last > count)
    throw std::runtime_error("the task lies outside its round");
  return {size * units.first / count, size * units.last / count};
}

std::unique_ptr<Worker> make_sigma_worker(std::span<const ByteView> blobs, const Resources& resources,
                                          IndexStatistics* statistics) {
  return std::make_unique<SigmaWorker>(blobs, resources, statistics);
}

}  // namespace sigmaq
