#include "master/vectors/stored_vector.h"

#include <unistd.h>

#include <system_error>

namespace sigmaq {

class StoredVector::File {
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

std::shared_ptr<StoredVector> StoredVector::exact(std::size_t size, const ScratchFolder& scratch) {
  auto vector = std::make_shared<StoredVector>();
  vector->size_ = size;
  if (scratch)
    vector->file_ = std::make_shared<const File>(*scratch);
  else
    vector->values_.resize(size);
  return vector;
}

std::shared_ptr<StoredVector> StoredVector::rounded(std::size_t size) {
  auto vector = std::make_shared<StoredVector>();
  vector->size_ = size;
  vector->runs_.resize(rounded_runs(size));
  return vector;
}

std::shared_ptr<StoredVector> StoredVector::holding(Vector values, const ScratchFolder& scratch) {
  auto vector = exact(0, scratch);
  vector->size_ = values.size();
  if (scratch)
    vector->commit(0, values);
  else
    vector->values_ = std::move(values);
  return vector;
}

// A new object, because checkpoints tell vectors apart by their handles.
std::shared_ptr<StoredVector> StoredVector::take_over(VectorHandle& handle) {
  auto vector = std::make_shared<StoredVector>(std::move(const_cast<StoredVector&>(of(handle))));
  handle = vector;
  return vector;
}

double StoredVector::operator[](std::size_t row) const {
  if (!values_.empty()) return values_[row];
  double value = 0;
  if (file_) {
    file_->read(row, {&value, 1});
    return value;
  }
  const RoundedRun& run = runs_[row / kRoundedRun];
  return int(run.steps[row % kRoundedRun]) * double(run.scale);
}

const double* StoredVector::read(std::size_t first, std::span<double> spare) const {
  if (!values_.empty()) return &values_[first];
  if (file_)
    file_->read(first, spare);
  else
    unpack_runs(runs_.data() + first / kRoundedRun, spare);
  return spare.data();
}

Vector StoredVector::to_vector() const {
  if (!values_.empty()) return values_;
  Vector values(size_);
  read(0, values);
  return values;
}

bool StoredVector::commit(std::size_t first, std::span<const double> values) {
  if (is_rounded()) return pack_runs(values, &runs_[first / kRoundedRun]);
  if (file_) file_->write(first, values);
  return true;
}

}  // namespace sigmaq
