#pragma once

#include <exception>
#include <span>
#include <utility>

#include "common/device/code/backend.h"

namespace sigmaq::device {

// What lay on the device is void, but the host can still do the work. It is no std::runtime_error, which the
// reader of a checkpoint would take for damage to a file.
class Failure : public std::exception {
 public:
  enum Kind { kFull, kBroken, kWrong };

  Failure(Kind kind, std::string cause) : kind(kind), cause_(std::move(cause)) {}

  const char* what() const noexcept override { return cause_.c_str(); }

  Kind kind;

 private:
  std::string cause_;
};

// An open device, and the account of its memory. One thread at a time uses it. All calls throw Failure.
class Device {
 public:
  // `sharers` processes divide its memory.
  Device(const Module& module, std::size_t number, int threads, int sharers);

  const Description& description() const { return description_; }
  double memory_left() const { return capacity_ - used_; }

  void run(Grid grid, const Loop& loop);
  void multiply(const MatrixProducts& products);
  void sort(Array<std::uint64_t>& keys, Array<Index>& values);
  // Replaces each number by the sum of those before it. The last need not be set, and its sum is returned.
  Index accumulate(Array<Index>& numbers);

 private:
  template <class T>
  friend class Array;

  void* allocate(std::size_t bytes);
  void release(void* block, std::size_t bytes) noexcept;
  void clear(void* block, std::size_t bytes);
  void upload(void* to, const void* from, std::size_t bytes);
  void download(void* to, const void* from, std::size_t bytes);

  std::unique_ptr<Backend> backend_;
  Description description_;
  double capacity_;
  double used_ = 0;
};

// In a device's memory. The device must outlive it.
template <class T>
class Array {
 public:
  Array() = default;
  // With numbers that are still to be written.
  Array(Device& device, std::size_t size)
      : device_(&device), size_(size), address_(static_cast<T*>(device.allocate(bytes()))) {}
  Array(Device& device, std::span<const T> values) : Array(device, values.size()) { write(0, values); }
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array&& other) noexcept {
    Array(std::move(other)).swap(*this);
    return *this;
  }
  ~Array() {
    if (address_ != nullptr) device_->release(address_, bytes());
  }

  static Array zeros(Device& device, std::size_t size) {
    Array array(device, size);
    array.clear(size);
    return array;
  }

  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }
  In<T> in() const { return In<T>(address_); }
  Pointer<T> out() { return Pointer<T>(address_); }

  void clear(std::size_t count) { device_->clear(address_, count * sizeof(T)); }
  void write(std::size_t first, std::span<const T> values) {
    device_->upload(address_ + first, values.data(), values.size_bytes());
  }
  void read(std::size_t first, std::span<T> values) const {
    device_->download(values.data(), address_ + first, values.size_bytes());
  }

 private:
  void swap(Array& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(size_, other.size_);
    std::swap(address_, other.address_);
  }

  Device* device_ = nullptr;
  std::size_t size_ = 0;
  T* address_ = nullptr;
};

template <class T>
struct DeviceLists {
  Array<std::uint64_t> start;
  Array<T> items;

  ListsIn<T> from(std::size_t list) const { return {start.in() + list, items.in()}; }
};

constexpr std::size_t groups_of(std::size_t count, std::size_t in_a_group) {
  return (count + in_a_group - 1) / in_a_group;
}

}  // namespace sigmaq::device
