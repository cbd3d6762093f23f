#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "common/support/bytes.h"
#include "common/support/resources.h"

namespace sigmaq {

// A job is a kind and its blobs, followed by rounds. A round is one input blob and a row of units of about
// equal cost. A task is a run of adjacent units; its result is its units' results, end to end.
struct UnitRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;  // one past the end

  std::uint32_t size() const { return last - first; }
  bool operator==(const UnitRange&) const = default;
};

// A job, prepared in one process. Up to rounding, a result depends only on the blobs, the round's input and
// the units, so a task may run twice or anywhere. One long task is cheaper than many short ones, and a
// worker is quickest on units that it has run before. Failures are exceptions.
class Worker {
 public:
  virtual ~Worker() = default;

  // Copies what it needs of `input`.
  virtual void begin_round(ByteView input) = 0;
  virtual std::size_t result_size(UnitRange units) const = 0;
  // `result` has result_size(units) bytes, aligned to 8.
  virtual void run(UnitRange units, std::span<std::byte> result) = 0;
};

// The worker copies what it needs of `blobs`.
using WorkerFactory = std::function<std::unique_ptr<Worker>(
    std::string_view kind, std::span<const ByteView> blobs, const Resources& resources)>;

// The factory of every kind that this build knows. Throws on any other kind.
std::unique_ptr<Worker> prepare_worker(std::string_view kind, std::span<const ByteView> blobs,
                                       const Resources& resources);

}  // namespace sigmaq
