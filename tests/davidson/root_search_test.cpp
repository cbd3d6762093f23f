#include "master/davidson/root_search.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "master/davidson/small_matrices.h"

namespace sigmaq {
namespace {

class DenseOperator : public BlockOperator {
 public:
  explicit DenseOperator(Matrix matrix) : matrix_(std::move(matrix)) {}

  const Matrix& matrix() const { return matrix_; }
  void spoil_product(int number) { spoilt_ = number; }

  std::size_t size() const override { return matrix_.rows(); }
  Vector diagonal() const override {
    const Eigen::VectorXd values = matrix_.diagonal();
    return {values.begin(), values.end()};
  }

  Model model(std::size_t rows) const override {
    Model model{std::vector<std::size_t>(size()), {}, {}};
    std::iota(model.rows.begin(), model.rows.end(), 0);
    const Vector values = diagonal();
    std::ranges::stable_sort(model.rows, {}, [&](std::size_t row) { return values[row]; });
    model.rows.resize(std::min(rows, size()));
    std::ranges::sort(model.rows);
    const Matrix part = matrix_(model.rows, model.rows);
    model.matrix.assign(part.data(), part.data() + part.size());
    return model;
  }

  std::vector<Vector> multiply(std::span<const Vector> vectors, bool /*are_rounded*/) override {
    std::vector<Vector> images;
    for (const Vector& vector : vectors) {
      const Eigen::Map<const Eigen::VectorXd> x(vector.data(), matrix_.rows());
      Eigen::VectorXd image = matrix_ * x;
      if (--spoilt_ == 0) image[image.size() / 2] += 1e-4;
      images.emplace_back(image.begin(), image.end());
    }
    return images;
  }

 private:
  Matrix matrix_;
  int spoilt_ = 0;
};

Matrix random_matrix(std::mt19937& random, int size, double spread, double coupling, double shift = 0) {
  std::uniform_real_distribution<double> number(-1, 1);
  Matrix matrix(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j) matrix(i, j) = matrix(j, i) = coupling * number(random);
    matrix(i, i) = shift + spread * number(random);
  }
  return matrix;
}

std::vector<SearchBlock> blocks_of(std::vector<DenseOperator>& operators) {
  std::vector<SearchBlock> blocks(operators.size());
  for (std::size_t b = 0; b < blocks.size(); ++b) blocks[b].matrix = &operators[b];
  return blocks;
}

bool go_on(double /*residual*/) { return true; }

void expect_lowest_roots(const RootSearch& search, const std::vector<DenseOperator>& operators,
                         std::size_t count, double tolerance) {
  std::vector<double> exact;
  for (const DenseOperator& matrix : operators)
    for (const double value : eigenvalues_of(matrix.matrix())) exact.push_back(value);
  std::ranges::sort(exact);
  const std::vector<Root> roots = search.roots();
  ASSERT_EQ(roots.size(), std::min(count, exact.size()));
  for (std::size_t k = 0; k < roots.size(); ++k) {
    EXPECT_NEAR(roots[k].value, exact[k], 1e-8) << "root " << k;
    const Vector vector = search.vector_of(roots[k]);
    const Eigen::Map<const Eigen::VectorXd> x(vector.data(), std::ssize(vector));
    EXPECT_NEAR(x.norm(), 1, 1e-12);
    EXPECT_LE((operators[roots[k].block].matrix() * x - roots[k].value * x).norm(), tolerance + 1e-12)
        << "root " << k;
  }
}

TEST(RootSearch, RandomBlocksGiveTheRootsOfDenseDiagonalisation) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<DenseOperator> operators;
    for (auto count = 1 + random() % 4; count > 0; --count) {
      const int size = std::array{1, 2, 5, 40, 70, 200}[random() % 6];
      operators.emplace_back(random_matrix(random, size, std::array{0.0, 1.0, 10.0}[seed % 3],
                                           std::array{0.0, 0.01, 0.1}[random() % 3], -100));
    }
    if (seed % 5 == 0) operators.push_back(DenseOperator(operators.front().matrix()));  // degenerate levels
    const SearchSettings settings{
        std::array<std::size_t, 4>{1, 2, 5, 12}[random() % 4], 1000, seed % 4 == 0, false,
        seed % 7 == 0 ? ScratchFolder(std::filesystem::temp_directory_path()) : std::nullopt};
    const double tolerance = seed % 2 == 0 ? 1e-6 : 1e-10;
    RootSearch search(blocks_of(operators), settings);
    ASSERT_TRUE(search.converge(tolerance, go_on));
    expect_lowest_roots(search, operators, settings.roots, tolerance);
  }
}

TEST(RootSearch, ABlockWhoseModelRanksItTooHighIsNotLost) {
  std::mt19937 random(1);
  // The second block has the higher diagonal, but its many couplings take it lower.
  std::vector<DenseOperator> operators{DenseOperator(random_matrix(random, 300, 0.1, 0.1)),
                                       DenseOperator(random_matrix(random, 400, 0.1, 0.1, 0.25))};
  RootSearch search(blocks_of(operators), {});
  ASSERT_TRUE(search.converge(1e-6, go_on));
  EXPECT_EQ(search.roots().front().block, 1U);
  expect_lowest_roots(search, operators, 1, 1e-6);
}

TEST(RootSearch, AGuessThatIsAnExcitedStateStillGivesTheGroundState) {
  std::mt19937 random(2);
  std::vector<DenseOperator> operators{DenseOperator(random_matrix(random, 200, 3, 0.05))};
  const Eigen::VectorXd excited = eigenpairs_of(operators[0].matrix()).vectors.col(1);
  std::vector<SearchBlock> blocks = blocks_of(operators);
  blocks[0].guesses.emplace_back(excited.begin(), excited.end());
  RootSearch search(blocks, {});
  ASSERT_TRUE(search.converge(1e-6, go_on));
  expect_lowest_roots(search, operators, 1, 1e-6);
}

TEST(RootSearch, AnotherFamilyCountsOnlyIfItStartsLower) {
  for (const double shift : {-0.5, 0.5}) {
    std::mt19937 random(3);
    const Matrix matrix = random_matrix(random, 100, 20, 0.05);
    std::vector<DenseOperator> operators{DenseOperator(matrix),
                                         DenseOperator(matrix + shift * Matrix::Identity(100, 100))};
    std::vector<SearchBlock> blocks = blocks_of(operators);
    blocks[1].family = 2;
    RootSearch search(blocks, {.roots = 6});
    ASSERT_TRUE(search.converge(1e-6, go_on));
    if (shift > 0) operators.pop_back();
    expect_lowest_roots(search, operators, 6, 1e-6);
  }
}

TEST(RootSearch, ASearchResumedAtAnyStepRepeatsNothing) {
  std::mt19937 random(4);
  std::vector<DenseOperator> operators{DenseOperator(random_matrix(random, 150, 2, 0.05)),
                                       DenseOperator(random_matrix(random, 150, 2, 0.05))};
  RootSearch whole(blocks_of(operators), {.roots = 3});
  std::vector<SearchState> states;
  ASSERT_TRUE(whole.converge(1e-7, [&](double) { return states.push_back(whole.state()), true; }));
  for (const SearchState& state : states) {
    RootSearch resumed(blocks_of(operators), {.roots = 3}, state);
    ASSERT_TRUE(resumed.converge(1e-7, go_on));
    EXPECT_EQ(resumed.state().products, whole.state().products);
    EXPECT_NEAR(resumed.roots().back().value, whole.roots().back().value, 1e-12);
  }
}

TEST(RootSearch, OneWrongNumberInOneProductIsNoticed) {
  std::mt19937 random(5);
  const Matrix matrix = random_matrix(random, 200, 2, 0.05);
  for (int product = 1; product < 12; ++product) {
    std::vector<DenseOperator> operators{DenseOperator(matrix)};
    operators[0].spoil_product(product);
    RootSearch search(blocks_of(operators), {.checks_products = true});
    EXPECT_THROW(search.converge(1e-7, go_on), std::runtime_error) << product;
  }
}

TEST(RootSearch, AnUnreachableToleranceIsNotReportedAsConverged) {
  std::mt19937 random(6);
  std::vector<DenseOperator> operators{DenseOperator(random_matrix(random, 200, 2, 0.05, -100))};
  RootSearch search(blocks_of(operators), {});
  EXPECT_FALSE(search.converge(1e-30, go_on));
  EXPECT_LT(search.state().iterations, 300U);
  expect_lowest_roots(search, operators, 1, 1e-11);
}

}  // namespace
}  // namespace sigmaq
