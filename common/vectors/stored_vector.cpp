#include "common/vectors/stored_vector.h"

namespace sigmaq {

std::shared_ptr<StoredVector> StoredVector::exact(std::size_t size, const ScratchFolder& scratch) {
  auto vector = std::make_shared<StoredVector>();
  vector->size_ = size;
  if (scratch)
    vector->file_ = std::make_shared<const ScratchFile>(scratch, "the basis");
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
    file_->read(row * sizeof value, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  const RoundedRun& run = runs_[row / kRoundedRun];
  return int(run.steps[row % kRoundedRun]) * double(run.scale);
}

const double* StoredVector::read(std::size_t first, std::span<double> spare) const {
  if (!values_.empty()) return &values_[first];
  if (file_)
    file_->read(first * sizeof(double), std::as_writable_bytes(spare));
  else
    unpack_runs(runs_.data() + first / kRoundedRun, spare);
  return spare.data();
}

bool StoredVector::commit(std::size_t first, std::span<const double> values) {
  if (is_rounded()) return pack_runs(values, &runs_[first / kRoundedRun]);
  if (file_) file_->write(first * sizeof(double), std::as_bytes(values));
  return true;
}

}  // namespace sigmaq
