#include "master/davidson/long_vector.h"

#include <unistd.h>

#include <atomic>
#include <system_error>

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

constexpr std::size_t kPieceOfAVector = 256 * kRoundedRun;

}  // namespace

class LongVector::File {
 public:
  explicit File(const std::filesystem::path& folder) : folder_(folder) {
    std::string name = folder / "sigmaq-basis-XXXXXX";
    descriptor_ = mkstemp(name.data());
    if (descriptor_ < 0) fail();
    unlink(name.c_str());
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  void read(std::size_t first, std::span<double> values) const {
    transfer(pread, first, std::as_writable_bytes(values));
  }
  void write(std::size_t first, std::span<const double> values) const {
    transfer(pwrite, first, std::as_bytes(values));
  }

 private:
  template <class Call, class Span>
  void transfer(Call call, std::size_t first, Span bytes) const {
    for (auto offset = off_t(first * sizeof(double)); !bytes.empty();) {
      const ssize_t done = call(descriptor_, bytes.data(), bytes.size(), offset);
      if (done < 0 && errno == EINTR) continue;
      if (done <= 0) fail();
      bytes = bytes.subspan(done);
      offset += done;
    }
  }

  [[noreturn]] void fail() const {
    throw std::system_error(errno, std::generic_category(), "cannot keep the basis in " + folder_.string());
  }

  std::filesystem::path folder_;
  int descriptor_ = -1;
};

void round_in_place(Vector& values) {
  parallel_runs(values.size(), kPieceOfAVector, [&](std::size_t first, std::size_t last) {
    std::array<RoundedRun, rounded_runs(kPieceOfAVector)> runs;
    const std::span piece(&values[first], last - first);
    pack_runs(piece, runs.data());
    unpack_runs(runs.data(), piece);
  });
}

LongVector::LongVector(Vector values, const ScratchFolder& scratch)
    : size_(values.size()), runs_(rounded_runs(size_)) {
  std::atomic<bool> is_exact = true;
  parallel_runs(size_, kPieceOfAVector, [&](std::size_t first, std::size_t last) {
    if (is_exact && !pack_runs({&values[first], last - first}, &runs_[first / kRoundedRun])) is_exact = false;
  });
  if (is_exact) return;
  runs_ = LargeVector<RoundedRun>();
  if (!scratch) {
    values_ = std::move(values);
    return;
  }
  file_ = std::make_shared<const File>(*scratch);
  file_->write(0, values);
}

LongVector LongVector::blank(std::size_t size, const ScratchFolder& scratch) {
  LongVector vector;
  vector.size_ = size;
  if (scratch) vector.file_ = std::make_shared<const File>(*scratch);
  if (!scratch) vector.values_.resize(size);
  return vector;
}

const double* LongVector::read(std::size_t first, std::span<double> spare) const {
  if (!values_.empty()) return &values_[first];
  if (file_) file_->read(first, spare);
  if (!file_) unpack_runs(runs_.data() + first / kRoundedRun, spare);
  return spare.data();
}

Vector LongVector::to_vector() const {
  if (!values_.empty()) return values_;
  Vector values(size_);
  read(0, values);
  return values;
}

const Hash& LongVector::hash() const {
  const auto hash_all = [](const Vector& values) { return hash_of(std::as_bytes(std::span(values))); };
  if (!hash_) hash_ = values_.empty() ? hash_all(to_vector()) : hash_all(values_);
  return *hash_;
}

void LongVector::write(std::size_t first, std::span<const double> values) {
  if (file_) return file_->write(first, values);
  std::ranges::copy(values, &values_[first]);
}

}  // namespace sigmaq
