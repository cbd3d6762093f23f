// In a product of strings, what acts on one spin is one matrix between that spin's strings.
#include "common/device/terms.h"
#include "common/sigma/string_links.h"

namespace sigmaq::device {
namespace {

// A sparse product reads a number from the cache for each multiply-add, and so runs at about this share of
// the speed of a dense one.
constexpr double kSparseOverDenseSpeed = 1.0 / 32;

// Sparse, or else dense with a block for each label.
struct StringMatrix {
  std::vector<std::uint64_t> links_before;  // by string
  DeviceLists<Link> links;
  Array<double> values;
  std::vector<Array<double>> dense;

  SparseMatrix from(std::size_t string) const { return {links.from(string), values.in()}; }
};

// The rows of x and of the sums that have one label. A *line* is a string of the other spin.
struct MatrixPart {
  Spin spin;
  int label;  // of that spin's strings
  std::size_t columns;
  In<double> x;
  Pointer<double> sums;

  std::size_t stride_of_strings() const { return spin == kAlpha ? columns : 1; }
  std::size_t stride_of_lines() const { return spin == kAlpha ? 1 : columns; }
};

Interval counted_from(Interval whole, Interval some) {
  some = some.within(whole);
  return some.empty() ? Interval() : Interval{some.first - whole.first, some.last - whole.first};
}

class SameSpin : public Term {
 public:
  SameSpin(Workshop& workshop, const Integrals& integrals) : workshop_(workshop), device_(workshop.device) {
    const Space& space = workshop.space;
    matrices_[kAlpha] = tabulate(integrals, kAlpha);
    const bool is_shared = space.strings[kAlpha] == space.strings[kBeta] && integrals.spins_are_alike();
    matrices_[kBeta] = is_shared ? matrices_[kAlpha] : tabulate(integrals, kBeta);
  }

  void add_product(const Slice& slice, In<double> x, int /*width*/, Pointer<double> sums) override {
    for (int label = 0; label < workshop_.labels(); ++label) {
      const int beta_label = label ^ slice.part.sector.label;
      const Interval rows = workshop_.strings_of(kAlpha, label),
                     columns = workshop_.strings_of(kBeta, beta_label);
      if (rows.empty() || columns.empty()) continue;
      const std::size_t start = slice.unfolded.row_start[rows.first];
      const MatrixPart alpha{kAlpha, label, columns.size(), x + start, sums + start};
      const Interval own_rows = counted_from(rows, slice.rows);
      if (slice.is_folded()) {
        // The beta electrons' part is the mirror image, so the slice's columns are needed as its rows are.
        multiply(alpha, own_rows, counted_from(columns, {0, slice.rows.last}));
        multiply(alpha, counted_from(rows, {0, slice.rows.first}), counted_from(columns, slice.rows));
      } else {
        multiply(alpha, own_rows, {0, columns.size()});
        multiply({kBeta, beta_label, columns.size(), x + start, sums + start}, {0, columns.size()}, own_rows);
      }
    }
  }

 private:
  std::shared_ptr<const StringMatrix> tabulate(const Integrals& integrals, Spin spin) {
    const SameSpinMatrix host(integrals, workshop_.space, spin);
    StringMatrix matrix{
        host.links.start, workshop_.table(host.links), workshop_.table<double>(host.values), {}};
    double elements = 0;
    for (int label = 0; label < workshop_.labels(); ++label)
      elements += std::pow(double(workshop_.strings_of(spin, label).size()), 2);
    if (double(host.values.size()) < kSparseOverDenseSpeed * elements ||
        !workshop_.may_keep(sizeof(double) * elements))
      return std::make_shared<const StringMatrix>(std::move(matrix));
    StringMatrix dense;
    for (int label = 0; label < workshop_.labels(); ++label) {
      const Interval strings = workshop_.strings_of(spin, label);
      dense.dense.push_back(densified(workshop_, matrix.from(strings.first), strings.size(), strings.size()));
    }
    workshop_.index.bytes -= host.bytes();
    return std::make_shared<const StringMatrix>(std::move(dense));
  }

  // Both count from the first string of their label.
  void multiply(const MatrixPart& part, Interval targets, Interval lines) {
    if (targets.empty() || lines.empty()) return;
    const std::size_t strings = workshop_.strings_of(part.spin, part.label).size();
    workshop_.count(double(sizeof(double) * (strings + 2 * targets.size()) * lines.size()));
    if (!matrices_[part.spin]->dense.empty()) return multiply_densely(part, targets, lines);
    if (part.spin == kAlpha)
      return multiply_sparsely(part, targets, lines, part.x + lines.first, part.columns);
    // Neighbouring threads must read neighbouring numbers.
    const std::size_t at_once =
        std::min(lines.size(), std::max<std::size_t>(1, workshop_.batch_bytes / sizeof(double) / strings));
    Array<double> transposed(device_, at_once * strings);
    for (std::size_t first = lines.first; first < lines.last; first += at_once) {
      const Interval some = lines.within({first, first + at_once});
      device_.run({some.size(), strings},
                  Transpose{part.x + first * strings, some.size(), strings, transposed.out()});
      workshop_.count(double(2 * sizeof(double) * strings * some.size()));
      multiply_sparsely(part, targets, some, transposed.in(), some.size());
    }
  }

  void multiply_sparsely(const MatrixPart& part, Interval targets, Interval lines, In<double> x,
                         std::size_t stride_of_x) {
    const StringMatrix& matrix = *matrices_[part.spin];
    const std::size_t first = workshop_.strings_of(part.spin, part.label).first + targets.first;
    const std::size_t start = targets.first * part.stride_of_strings() + lines.first * part.stride_of_lines();
    device_.run({kLanes, targets.size(), groups_of(lines.size(), kLanes)},
                MultiplyStrings{matrix.from(first), x, stride_of_x, Index(lines.size()), part.sums + start,
                                part.stride_of_strings(), part.stride_of_lines()});
    const auto links = double(matrix.links_before[first + targets.size()] - matrix.links_before[first]);
    workshop_.count(links * (sizeof(Link) + sizeof(double)), 2 * links * double(lines.size()));
  }

  // The matrix is symmetric, and to BLAS a row of x is a column.
  void multiply_densely(const MatrixPart& part, Interval targets, Interval lines) {
    const std::size_t strings = workshop_.strings_of(part.spin, part.label).size();
    const In<double> matrix = matrices_[part.spin]->dense[part.label].in();
    const Matrices<const double> x{part.x + lines.first * part.stride_of_lines(), part.columns};
    const Matrices<double> sums{
        part.sums + (targets.first * part.stride_of_strings() + lines.first * part.stride_of_lines()),
        part.columns};
    if (part.spin == kAlpha)
      device_.multiply({.rows = lines.size(),
                        .columns = targets.size(),
                        .inner = strings,
                        .left = x,
                        .right = {matrix + targets.first * strings, strings},
                        .result = sums,
                        .adds = true});
    else
      device_.multiply({.rows = targets.size(),
                        .columns = lines.size(),
                        .inner = strings,
                        .left = {matrix + targets.first, strings},
                        .right = x,
                        .result = sums,
                        .adds = true});
    const auto elements = double(strings * targets.size());
    workshop_.count(sizeof(double) * elements, 2 * elements * double(lines.size()));
  }

  Workshop& workshop_;
  Device& device_;
  std::array<std::shared_ptr<const StringMatrix>, 2> matrices_;
};

}  // namespace

Array<double> densified(Workshop& workshop, const SparseMatrix& matrix, std::size_t rows,
                        std::size_t columns) {
  auto dense = Array<double>::zeros(workshop.device, rows * columns);
  workshop.device.run({rows}, Densify{matrix, dense.out(), columns});
  workshop.index.bytes += dense.bytes();
  return dense;
}

std::unique_ptr<Term> make_same_spin(Workshop& workshop, const Integrals& integrals) {
  return std::make_unique<SameSpin>(workshop, integrals);
}

}  // namespace sigmaq::device
