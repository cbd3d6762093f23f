#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "common/support/bytes.h"

namespace sigmaq {

// Bytes that are shared rather than copied, and live as long as any slice of them.
struct Buffer {
  std::shared_ptr<const void> owner;
  ByteView view;

  static Buffer adopt(Bytes bytes) {
    auto owned = std::make_shared<const Bytes>(std::move(bytes));
    return {owned, *owned};
  }

  Buffer slice(std::size_t offset, std::size_t size) const { return {owner, view.subspan(offset, size)}; }
  bool operator==(const Buffer& other) const { return std::ranges::equal(view, other.view); }
};

// A buffer that is being filled. Its pages take no memory until they are written.
struct WritableBuffer {
  WritableBuffer() = default;
  explicit WritableBuffer(std::size_t size) {
    const std::shared_ptr<void> memory(::operator new(size),
                                       [size](void* block) { ::operator delete(block, size); });
    bytes = {static_cast<std::byte*>(memory.get()), size};
    shared = {memory, bytes};
  }

  std::span<std::byte> bytes;
  Buffer shared;
};

}  // namespace sigmaq
