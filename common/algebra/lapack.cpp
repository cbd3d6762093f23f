#include "common/algebra/lapack.h"

#include <dlfcn.h>
#include <omp.h>

#include <mutex>
#include <stdexcept>
#include <string>

namespace sigmaq::lapack {
namespace {

void* symbol(const char* name) {
  static void* const library = dlopen(SIGMAQ_OPENBLAS_LIBRARY, RTLD_LAZY);
  void* const found = library != nullptr ? dlsym(library, name) : nullptr;
  if (found == nullptr)
    throw std::runtime_error("so many roots need " SIGMAQ_OPENBLAS_LIBRARY ", with LAPACK");
  return found;
}

// Fortran takes every argument by address, and then the length of each text: three at most here.
template <class... Arguments>
void call(const char* name, Arguments*... arguments) {
  static std::mutex one_at_a_time;
  const std::lock_guard turn(one_at_a_time);
  const auto set_threads = reinterpret_cast<void (*)(int)>(symbol("openblas_set_num_threads"));
  // A host program may use the same library.
  const int before = reinterpret_cast<int (*)()>(symbol("openblas_get_num_threads"))();
  const int threads = omp_get_max_threads();
  set_threads(threads);
  using Length = std::size_t;
  reinterpret_cast<void (*)(Arguments * ..., Length, Length, Length)>(symbol(name))(arguments..., 1, 1, 1);
  set_threads(before);
  omp_set_num_threads(threads);  // a build of it on OpenMP has changed that too
}

// Calls solve(work, its size, integer work, its size, status): first to learn the sizes.
template <class Solve>
void with_workspace(const Solve& solve) {
  std::vector<double> work(1);
  std::vector<int> integers(1);
  std::array sizes{-1, -1};
  int status = 0;
  solve(work.data(), sizes.data(), integers.data(), &sizes[1], &status);
  sizes = {int(work[0]), integers[0]};
  work.resize(sizes[0]);
  integers.resize(sizes[1]);
  solve(work.data(), sizes.data(), integers.data(), &sizes[1], &status);
  if (status != 0)
    throw std::runtime_error("LAPACK's eigensolver failed with status " + std::to_string(status));
}

}  // namespace

Eigenpairs eigenpairs_of(Matrix symmetric) {
  const int size = int(symmetric.rows());
  Eigen::VectorXd values(size);
  with_workspace([&](auto*... workspace) {
    call("dsyevd_", "V", "L", &size, symmetric.data(), &size, values.data(), workspace...);
  });
  return {values, std::move(symmetric)};
}

Eigenpairs lowest_eigenpairs_of(Matrix symmetric, Eigen::Index count) {
  const int size = int(symmetric.rows()), first = 1, last = int(count);
  const double unused = 0;
  int found = 0;
  Eigenpairs lowest{Eigen::VectorXd(size), Matrix(size, count)};
  std::vector<int> supports(2 * std::size_t(size));
  with_workspace([&](auto*... workspace) {
    call("dsyevr_", "V", "I", "L", &size, symmetric.data(), &size, &unused, &unused, &first, &last, &unused,
         &found, lowest.values.data(), lowest.vectors.data(), &size, supports.data(), workspace...);
  });
  lowest.values.conservativeResize(count);
  return lowest;
}

Matrix product(const Eigen::Ref<const Matrix>& left, bool is_transposed,
               const Eigen::Ref<const Matrix>& right) {
  Matrix result(is_transposed ? left.cols() : left.rows(), right.cols());
  const int rows = int(result.rows()), columns = int(result.cols()), inner = int(right.rows());
  const int left_stride = int(left.outerStride()), right_stride = int(right.outerStride());
  const double one = 1, zero = 0;
  call("dgemm_", is_transposed ? "T" : "N", "N", &rows, &columns, &inner, &one, left.data(), &left_stride,
       right.data(), &right_stride, &zero, result.data(), &rows);
  return result;
}

}  // namespace sigmaq::lapack
