// The module for NVIDIA's GPUs. One for AMD's would be this file with HIP's names and hipBLAS.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <thrust/system/cuda/execution_policy.h>

#include "common/device/code/thrust_backend.h"

namespace sigmaq::device {

SIGMAQ_ANYWHERE void add_to(double& sum, double term) {
#ifdef __CUDA_ARCH__
  atomicAdd(&sum, term);
#else
  sum += term;  // no loop runs on the host here
#endif
}

namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or Thrust would report it again after its next loop
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw std::runtime_error(cudaGetErrorString(status));
}

// To load cuBLAS takes 170 MB, so a process that only looks for a GPU does not.
void* blas_symbol(const char* name) {
  static const std::string file = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  static void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw std::runtime_error(file + " cannot be loaded");
  return symbol;
}

#define SIGMAQ_BLAS(name) reinterpret_cast<decltype(&name)>(blas_symbol(#name))

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(SIGMAQ_BLAS(cublasGetStatusString)(status));
}

void destroy_blas(cublasHandle_t blas) { SIGMAQ_BLAS(cublasDestroy_v2)(blas); }

template <class Handle, auto kDestroy>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, std::integral_constant<decltype(kDestroy), kDestroy>>;

// The present device belongs to the thread, and a host program may have its own use for it.
class KeepsPresentDevice {
 public:
  KeepsPresentDevice() { check(cudaGetDevice(&before_)); }
  KeepsPresentDevice(const KeepsPresentDevice&) = delete;
  ~KeepsPresentDevice() { cudaSetDevice(before_); }

 private:
  int before_ = 0;
};

class Cuda : public ThrustBackend<Cuda> {
 public:
  static constexpr std::size_t kTurnsAtOnce = 1 << 30;

  explicit Cuda(int device) : device_(device) {
    check(cudaSetDevice(device));
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
    cublasHandle_t blas = nullptr;
    check(SIGMAQ_BLAS(cublasCreate_v2)(&blas));
    blas_.reset(blas);
    check(SIGMAQ_BLAS(cublasSetStream_v2)(blas, stream));
    // A pool of its own keeps freed blocks for the next vector.
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties));
    pool_.reset(pool);
    std::uint64_t kept = UINT64_MAX;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
  }

  ~Cuda() override {
    cudaSetDevice(device_);
    cudaStreamSynchronize(stream_.get());
  }

  auto policy() { return thrust::cuda::par_nosync(for_thrust_).on(stream()); }

  std::size_t free_bytes() override {
    check(cudaSetDevice(device_));
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total));
    return free;
  }

  void* allocate(std::size_t bytes) override {
    void* block = nullptr;
    check(cudaMallocFromPoolAsync(&block, bytes, pool_.get(), stream()));
    return block;
  }

  void release(void* block) noexcept override {
    cudaSetDevice(device_);
    cudaFreeAsync(block, stream_.get());
  }

  void trim() noexcept override {
    cudaStreamSynchronize(stream_.get());
    cudaMemPoolTrimTo(pool_.get(), 0);
  }

  void clear(void* block, std::size_t bytes) override { check(cudaMemsetAsync(block, 0, bytes, stream())); }

  void upload(void* to, const void* from, std::size_t bytes) override {
    copy(to, from, bytes, cudaMemcpyHostToDevice);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    copy(to, from, bytes, cudaMemcpyDeviceToHost);
  }

  void multiply(const MatrixProducts& products) override {
    const auto& [rows, columns, inner, count, left, right, result, adds] = products;
    const double one = 1, kept = adds ? 1 : 0;
    check(cudaSetDevice(device_));
    check(multiply_(blas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, rows, columns, inner, &one, left.first.address(),
                    left.stride_of_columns, left.stride_of_matrices, right.first.address(),
                    right.stride_of_columns, right.stride_of_matrices, &kept, result.first.address(),
                    result.stride_of_columns, result.stride_of_matrices, count));
  }

 private:
  struct Allocator {
    using value_type = char;

    char* allocate(std::ptrdiff_t bytes) { return static_cast<char*>(backend->allocate(bytes)); }
    void deallocate(char* block, std::size_t /*bytes*/) { backend->release(block); }

    Backend* backend;
  };

  // Another thread may make the next call, or the host program may have chosen another device.
  cudaStream_t stream() {
    check(cudaSetDevice(device_));
    return stream_.get();
  }

  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind direction) {
    check(cudaMemcpyAsync(to, from, bytes, direction, stream()));
    check(cudaStreamSynchronize(stream_.get()));
  }

  KeepsPresentDevice callers_;  // first, so that it ends last
  int device_;
  Owned<cudaStream_t, &cudaStreamDestroy> stream_;
  Owned<cublasHandle_t, &destroy_blas> blas_;
  decltype(&cublasDgemmStridedBatched_64) multiply_ = SIGMAQ_BLAS(cublasDgemmStridedBatched_64);
  Owned<cudaMemPool_t, &cudaMemPoolDestroy> pool_;
  Allocator for_thrust_{this};
};

Description describe(int device) {
  // A trial of the list kernel on an H100, with 3,350 GB/s, matched about 150 cores.
  constexpr double kBandwidthOfACore = 22e9;
  // A GPU for graphics has few units for doubles, and loses about this factor to them.
  constexpr int kWorstRatioForComputing = 4;
  constexpr double kLossOfAGraphicsCard = 4;
  constexpr std::size_t kBatchBytes = 1 << 30;
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device));
    return value;
  };
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  // Two transfers a cycle; the clock is in kHz and the bus in bits.
  const double bandwidth = 2 * 1e3 * attribute(cudaDevAttrMemoryClockRate) * properties.memoryBusWidth / 8;
  const bool is_for_computing =
      attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) <= kWorstRatioForComputing;
  return {properties.name, std::string(properties.uuid.bytes, sizeof properties.uuid.bytes),
          properties.totalGlobalMem,
          bandwidth / kBandwidthOfACore / (is_for_computing ? 1 : kLossOfAGraphicsCard), kBatchBytes};
}

class CudaModule : public Module {
 public:
  std::vector<Description> devices() const override {
    int count = 0;
    check(cudaGetDeviceCount(&count));
    std::vector<Description> found;
    for (int device = 0; device < count; ++device) found.push_back(describe(device));
    return found;
  }

  std::unique_ptr<Backend> open(int device, int /*threads*/) const override {
    return std::make_unique<Cuda>(device);
  }
};

}  // namespace
}  // namespace sigmaq::device

const sigmaq::device::Module* sigmaq_device_module(const char* fingerprint) {
  static const sigmaq::device::CudaModule module{};
  return sigmaq::device::if_built_from(fingerprint, module);
}
