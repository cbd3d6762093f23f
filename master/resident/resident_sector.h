#pragma once

#include "master/davidson/vector_space.h"
#include "master/resident/spot_checks.h"

namespace sigmaq {

// The vectors of one sector, as names on the shards and recipes in the log. Any function may throw
// VectorsLost. A vector that has a recipe outlasts that, and goes to the new shards when it is next used.
class ResidentSector : public VectorSpace {
 public:
  // The arguments must outlive it.
  ResidentSector(std::size_t number, const Space& part, Crew& crew, VectorLog& log, SpotChecks& checks)
      : number_(number), part_(part), crew_(crew), log_(log), checks_(checks) {}

  // Before anything else, with the least number on the diagonal.
  void set_model(Model model, double lowest_diagonal);

  // Vectors that go to the shards in so many layers.
  static Block recall(const Recipes& recipes, int layers);
  // Throws std::logic_error for a vector that does not come from the log or from trial vectors.
  static Recipes recipes_of(const Block& vectors);

  // Sends each of so many layers of a vector to all seats, and calls use(layer) while it is in their first
  // slot.
  void spread(const VectorHandle& vector, int layers, const std::function<void(int)>& use);
  void check_image(const VectorHandle& vector, const VectorHandle& image);

  std::size_t size() const override { return part_.size(); }
  Model model(std::size_t /*rows*/) const override { return model_; }
  VectorHandle diagonal() override;
  Block multiply(const Block& vectors) override;

  Block scatter(const Rows& rows, const Matrix& values) override;
  Matrix gather(const Block& vectors, const Rows& rows) override;
  VectorHandle noise(std::uint64_t seed, const VectorHandle& diagonal, double shift,
                     const Rows& skipped) override;
  Matrix inner_products(const Block& left, const Block& right) override;
  Block combine(Block columns, const Matrix& factors) override;
  Block combine_and_round(Block columns, const Matrix& factors, int layers) override;
  Corrections precondition(const Residuals& residuals, const VectorHandle& diagonal, const Rows& rows,
                           const Matrix& on_rows, std::size_t compared) override;
  bool share_an_empty_row(const Block& vectors) override;
  void save(const VectorHandle& vector, const std::function<void(std::span<const double>)>& write) override;
  VectorHandle load(const std::function<void(std::span<double>)>& read) override;

 private:
  struct Layer {
    VectorHandle vector;
    int number;
  };

  Block create(std::size_t count, int layers = kExactLayers);
  shard::VectorId id_of(const VectorHandle& vector);
  shard::VectorIds ids_of(const Block& vectors);
  void upload(shard::VectorId id, const Recipes& recipe, int layers);
  Matrix ask(shard::Operation operation, std::size_t rows, std::size_t columns);
  void watch(const Block& vectors);
  Recipes publish(std::span<const Layer> layers);
  Block multiply_layers(std::span<const Layer> layers);

  std::size_t number_;
  const Space& part_;
  Crew& crew_;
  VectorLog& log_;
  SpotChecks& checks_;
  Model model_;
  double lowest_diagonal_ = 0;
};

}  // namespace sigmaq
