// The module for the tests, which runs the device code on the host's threads. These variables set it up:
//
//   SIGMAQ_EMULATED_COUNT     how many devices a node has
//   SIGMAQ_EMULATED_BYTES     the memory of each
//   SIGMAQ_EMULATED_BATCH     its Description::batch_bytes
//   SIGMAQ_EMULATED_FAILS_AT  it fails for good at that loop, counted from 1
//   SIGMAQ_EMULATED_ERRS_AT   from that loop on, its products are slightly wrong
//   SIGMAQ_EMULATED_FULL_AT   from that loop on, another program has taken its memory
#include <omp.h>
#include <thrust/system/omp/execution_policy.h>

#include <cstdlib>
#include <cstring>

#include "common/device/code/thrust_backend.h"

namespace sigmaq::device {

void add_to(double& sum, double term) {
#pragma omp atomic
  sum += term;
}

namespace {

std::size_t setting(const char* name, std::size_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::size_t(std::strtod(text, nullptr));
}

std::size_t all_bytes() { return setting("SIGMAQ_EMULATED_BYTES", std::size_t{8} << 30); }

class Emulated : public ThrustBackend<Emulated> {
 public:
  // Few, so that the tests cut loops apart as a GPU does only for the largest.
  static constexpr std::size_t kTurnsAtOnce = 1 << 16;

  explicit Emulated(int threads) : threads_(threads) {}

  auto policy() {
    omp_set_num_threads(threads_);
    return thrust::omp::par;
  }

  std::size_t free_bytes() override { return all_bytes(); }

  void* allocate(std::size_t bytes) override {
    require_life();
    void* const block = loops_ < full_at_ ? std::malloc(bytes) : nullptr;
    if (block == nullptr) throw std::bad_alloc();
    // A number that is read before it is written is then not a number, or an index far out of range.
    return std::memset(block, 0xff, bytes);
  }

  void release(void* block) noexcept override { std::free(block); }
  void clear(void* block, std::size_t bytes) override { std::memset(block, 0, bytes); }
  void upload(void* to, const void* from, std::size_t bytes) override { download(to, from, bytes); }

  void download(void* to, const void* from, std::size_t bytes) override {
    require_life();
    std::memcpy(to, from, bytes);
  }

  void run(Grid grid, const Loop& loop) override {
    constexpr double kError = 1e-4;
    ++loops_;
    require_life();
    ThrustBackend::run(grid, loop);
    if (const auto* fold = std::get_if<Fold>(&loop); fold != nullptr && loops_ >= errs_at_)
      for (std::size_t i = 0; i < grid.first; ++i) fold->sigma[i] *= 1 + kError;
  }

  void multiply(const MatrixProducts& products) override {
    const MatrixProducts p = products;
    if (p.left.stride_of_columns < p.rows || p.right.stride_of_columns < p.inner ||
        p.result.stride_of_columns < p.rows)
      throw std::invalid_argument("BLAS would refuse these strides");
#pragma omp parallel for num_threads(threads_)
    for (std::size_t task = 0; task < p.count * p.columns; ++task) {
      const auto column_of = [matrix = task / p.columns](const auto& matrices, std::size_t column) {
        return matrices.first.address() + matrix * matrices.stride_of_matrices +
               column * matrices.stride_of_columns;
      };
      double* const sums = column_of(p.result, task % p.columns);
      if (!p.adds) std::fill_n(sums, p.rows, 0.0);
      for (std::size_t k = 0; k < p.inner; ++k) {
        const double factor = column_of(p.right, task % p.columns)[k];
        const double* const terms = column_of(p.left, k);
#pragma omp simd
        for (std::size_t i = 0; i < p.rows; ++i) sums[i] += factor * terms[i];
      }
    }
  }

 private:
  void require_life() const {
    if (loops_ >= fails_at_) throw std::runtime_error("it was told to fail");
  }

  int threads_;
  std::size_t loops_ = 0;
  std::size_t fails_at_ = setting("SIGMAQ_EMULATED_FAILS_AT", SIZE_MAX);
  std::size_t errs_at_ = setting("SIGMAQ_EMULATED_ERRS_AT", SIZE_MAX);
  std::size_t full_at_ = setting("SIGMAQ_EMULATED_FULL_AT", SIZE_MAX);
};

class EmulatedModule : public Module {
 public:
  std::vector<Description> devices() const override {
    constexpr double kCoresOfALargeGpu = 150;
    std::vector<Description> found;
    for (std::size_t device = 0; device < setting("SIGMAQ_EMULATED_COUNT", 1); ++device) {
      const std::string name = "emulated device " + std::to_string(device);
      found.push_back(
          {name, name, all_bytes(), kCoresOfALargeGpu, setting("SIGMAQ_EMULATED_BATCH", 16 << 20)});
    }
    return found;
  }

  std::unique_ptr<Backend> open(int /*device*/, int threads) const override {
    return std::make_unique<Emulated>(threads);
  }
};

}  // namespace
}  // namespace sigmaq::device

const sigmaq::device::Module* sigmaq_device_module(const char* fingerprint) {
  static const sigmaq::device::EmulatedModule module;
  return sigmaq::device::if_built_from(fingerprint, module);
}
