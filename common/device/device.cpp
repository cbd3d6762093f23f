#include "common/device/device.h"

#include "common/support/parallel.h"

namespace sigmaq::device {
namespace {

// The rest is for the driver, the libraries and the gaps between blocks.
constexpr double kUsableShare = 0.9;

Failure memory_is_full() { return {Failure::kFull, "its memory is full"}; }

template <class Call>
auto reporting_failure(const Call& call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    throw memory_is_full();
  } catch (const std::exception& error) {
    throw Failure(Failure::kBroken, error.what());
  }
}

}  // namespace

Device::Device(const Module& module, std::size_t number, int threads, int sharers)
    : backend_(reporting_failure([&] { return module.open(int(number), threads); })),
      description_(reporting_failure([&] { return module.devices().at(number); })),
      capacity_(kUsableShare * double(std::min(reporting_failure([&] { return backend_->free_bytes(); }),
                                               description_.bytes / sharers))) {}

void Device::run(Grid grid, const Loop& loop) {
  LoopCheck::run();
  if (grid.first * grid.second * grid.third != 0) reporting_failure([&] { backend_->run(grid, loop); });
}

void Device::multiply(const MatrixProducts& products) {
  reporting_failure([&] { backend_->multiply(products); });
}

void Device::sort(Array<std::uint64_t>& keys, Array<Index>& values) {
  if (double(keys.bytes() + values.bytes()) > memory_left()) throw memory_is_full();
  if (keys.size() != 0) reporting_failure([&] { backend_->sort(keys.out(), values.out(), keys.size()); });
}

Index Device::accumulate(Array<Index>& numbers) {
  Index total = 0;
  clear(numbers.out().address() + numbers.size() - 1, sizeof total);
  reporting_failure([&] { backend_->accumulate(numbers.out(), numbers.size()); });
  numbers.read(numbers.size() - 1, {&total, 1});
  return total;
}

void* Device::allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (double(bytes) > memory_left()) throw memory_is_full();
  void* const block = reporting_failure([&] { return backend_->allocate(bytes); });
  used_ += double(bytes);
  return block;
}

void Device::release(void* block, std::size_t bytes) noexcept {
  backend_->release(block);
  used_ -= double(bytes);
  if (used_ == 0) backend_->trim();
}

void Device::clear(void* block, std::size_t bytes) {
  if (bytes != 0) reporting_failure([&] { backend_->clear(block, bytes); });
}

void Device::upload(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) reporting_failure([&] { backend_->upload(to, from, bytes); });
}

void Device::download(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) reporting_failure([&] { backend_->download(to, from, bytes); });
}

}  // namespace sigmaq::device
